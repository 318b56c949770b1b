"""The GUPS workload, untrapped, against the same updates done in Python."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from tlbtrap.measure.machines import tools_folder
from tools.support import assert_refused, tool

MASK = 2**64 - 1
WORDS_PER_PAGE = 512


def expected_output(pages: int, updates: int, seed: int) -> bytes:
    table = {page * WORDS_PER_PAGE: page for page in range(pages)}
    checksum = state = seed
    for _ in range(updates):
        state = (state + 0x9E3779B97F4A7C15) & MASK
        value = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & MASK
        value = (value ^ value >> 27) * 0x94D049BB133111EB & MASK
        value ^= value >> 31
        index = value * pages * WORDS_PER_PAGE >> 64
        old = table.get(index, 0)
        table[index] = (old + value) & MASK
        checksum = ((checksum ^ old) * 0x100000001B3 + index) & MASK
    return f"checksum {checksum:016x}\n".encode()


@pytest.mark.parametrize("touch", ["ordered", "scattered"])
@pytest.mark.parametrize("pages", [1, 37, 64])
def test_checksum(pages: int, touch: str) -> None:
    done = tool("gups", f"--size={pages * 4}K", "--updates=64K", "--seed=7", f"--touch={touch}")
    assert done.stdout == expected_output(pages, 65536, 7)


def test_it_pauses_with_an_aligned_table_all_touched() -> None:
    size_kib = 12_300
    command = [tools_folder() / "gups", f"--size={size_kib}K", "--touch=scattered", "--pause"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as gups:
        try:
            assert os.WIFSTOPPED(os.waitpid(gups.pid, os.WUNTRACED)[1])
            smaps = Path(f"/proc/{gups.pid}/smaps").read_text()
        finally:
            gups.send_signal(signal.SIGCONT)
        assert gups.communicate()[0].startswith(f"ready {gups.pid}\nchecksum ".encode())
    table = re.search(rf"^(\w+)-.*\nSize: +{size_kib} kB\n(?:.*\n)*?Rss: +(\d+)", smaps, re.M)
    assert table
    assert (int(table[1], 16) % (2 << 20), int(table[2])) == (0, size_kib)


@pytest.mark.parametrize(
    "option", ["--size=0", "--size=5000", "--size=1X", "--updates=-1", "--touch=sideways"]
)
def test_bad_options(option: str) -> None:
    assert_refused(tool("gups", option), option.split("=")[0], 2)
