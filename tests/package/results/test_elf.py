"""The functions of an ELF file, against binutils' reading of it."""

import random
import subprocess

import pytest

from tlbtrap.results import elf
from tools.support import PROGRAMS


@pytest.mark.parametrize("bits", [32, 64])
def test_both_classes_of_file_give_the_functions_that_nm_lists(tmp_path, bits):
    (tmp_path / "a.c").write_text(
        "int datum = 1;\nstatic int inner(void) { return datum; }\nvoid _start(void) { inner(); }\n"
    )
    flags = f"-m{bits}", "-nostdlib", "-static", "-fno-pie"
    subprocess.run(["cc", *flags, "a.c"], cwd=tmp_path, check=True)
    listing = subprocess.check_output(["nm", "--print-size", tmp_path / "a.out"], text=True)
    rows = (row for row in map(str.split, listing.splitlines()) if row[2:3] in (["t"], ["T"]))
    listed = {
        elf.Function(int(start, 16), int(start, 16) + int(size, 16), name, kind == "t")
        for start, size, kind, name in rows
    }
    assert {one.name for one in listed} == {"inner", "_start"}
    assert set(elf.read(tmp_path / "a.out").functions) == listed


def test_damage_to_the_headers_raises_nothing(tmp_path):
    program = tmp_path / "program"
    subprocess.run(["cc", PROGRAMS / "located.c", "-o", program], check=True)
    whole, rng, unread = program.read_bytes(), random.Random(1), 0
    for _ in range(100):
        damaged = bytearray(whole)
        # The file's header is at its start, and the sections' are at its end.
        for place in rng.sample(range(-2000, 64), 8):
            damaged[place] = rng.randrange(256)
        program.write_bytes(damaged)
        unread += elf.read(program) == elf.Contents()
    assert 0 < unread < 100
