"""Names for PCs, against the addresses that real programs give for their own functions."""

import os
import subprocess

import pytest

from tlbtrap.details import Details, Pc
from tlbtrap.measure.machines import tools_folder
from tlbtrap.results import result, symbols
from tlbtrap.vm import guest
from tools.support import PROGRAMS, sample_result

BOTH = [("exported", 1), ("private_one", 1)]
UNNAMED = (None, None)


def build(folder, *flags, compiler="gcc"):
    program = folder / "a program"
    command = [compiler, "-O0", "-Wl,--build-id", *flags, PROGRAMS / "located.c", "-o", program]
    subprocess.run(command, check=True)
    return program


def pcs_of(program):
    """The two PCs, with the file offsets that the kernel would report."""
    addresses, *maps = subprocess.check_output([program], text=True).splitlines()
    pcs = []
    for address in (int(word, 16) for word in addresses.split()):
        for span, _, offset, *_ in map(str.split, maps):
            start, end = (int(word, 16) for word in span.split("-"))
            if start <= address < end:
                pcs.append(Pc(1, 1, address, address - start + int(offset, 16), str(program)))
    return pcs


def names(pcs):
    return [(pc.symbol, pc.symbol_offset) for pc in symbols.resolve(pcs)]


@pytest.mark.parametrize("flags", ["-fPIE -pie", "-no-pie", "-static"])
def test_however_a_program_is_linked(tmp_path, flags):
    assert names(pcs_of(build(tmp_path, *flags.split()))) == BOTH


def test_a_stripped_function_does_not_take_its_neighbours_name(tmp_path):
    assert names(pcs_of(build(tmp_path, "-s", "-rdynamic"))) == [BOTH[0], UNNAMED]


def test_cpp_names_are_demangled(tmp_path):
    found = names(pcs_of(build(tmp_path, "-xc++", compiler="g++")))
    assert found == [("exported(int)", 1), ("private_one(int)", 1)]


def test_a_debug_file_is_used_only_if_it_is_of_the_same_build(tmp_path, monkeypatch):
    program, debug = build(tmp_path, "-Wl,--build-id=0xabcdef01"), tmp_path / "symbols.debug"
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", program], check=True)
    pcs = pcs_of(program)
    assert names(pcs) == BOTH

    by_id = tmp_path / "debug/.build-id/ab/cdef01.debug"
    by_id.parent.mkdir(parents=True)
    debug.rename(by_id)
    build(by_id.parent).rename(debug)
    assert names(pcs) == [UNNAMED] * 2

    monkeypatch.setattr(symbols, "DEBUG_FOLDER", tmp_path / "debug")
    assert names(pcs) == BOTH


def test_what_is_no_program_stays_unnamed(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "text").write_text("not ELF")
    (tmp_path / "cut").write_bytes((tools_folder() / "gups").read_bytes()[:300])
    files = [str(tmp_path / name) for name in ("fifo", "text", "cut", "x (deleted)", "y" * 300, "")]
    pcs = [Pc(1, 1, 0x1100, 0x1100, name) for name in [*files, "[vdso]", "/a\0b"]]
    assert symbols.resolve(pcs) == pcs


def test_saving_names_the_pcs_of_our_own_tools_in_the_vm(tmp_path):
    listing = subprocess.check_output(
        ["objdump", "-F", "--disassemble=main", tools_folder() / "gups"], text=True
    )
    offset = int(listing.split("<main> (File Offset: ")[1].split(")")[0], 16)
    tables = Details(pcs=[Pc(1, 1, 0, offset, str(guest.BIN / "gups"))])
    sample = sample_result()
    result.save(result.Result(sample.configuration, {}, {}, tables), tmp_path)
    assert result.load(tmp_path).details.pcs[0].symbol == "main"
