"""Reading step 2's walks, and checking its layout against step 1's."""

import numpy as np
import pytest

from package.analysis.agile.support import HEAP, PAGE
from tlbtrap.analysis.agile import walks
from tlbtrap.errors import TlbtrapError

MAPS = """\
00400000-00401000 r--p 00000000 00:15 77    /opt/my app
00401000-00404000 r-xp 00001000 00:15 77    /opt/my app
7f0000000000-7f0000800000 rw-p 00000000 00:00 0
7ffffffde000-7ffffffff000 rw-p 00000000 00:00 0    [stack]
ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0    [vsyscall]
"""
REGIONS = """\
mapped 0x400000 0x404000
stack 0x7ffffffde000 0x7ffffffff000
mapped 0x7f0000000000 0x7f0000800000
"""


def test_a_word_unpacks_to_its_address_and_four_numbers():
    words = np.array([HEAP | 0o4400, (HEAP + PAGE) | 0o5310, HEAP | 0o2222])
    assert np.array(walks.Walks.unpack(words)).T.tolist() == [
        [HEAP, 1, 1, 4, 4],
        [HEAP + PAGE, 1, 2, 3, 5],
        [HEAP, 3, 3, 2, 2],
    ]


def test_the_walks_and_the_regions_come_from_a_replay(tmp_path, monkeypatch):
    program = tmp_path / "tlbtrap-replay"
    program.write_text(
        '#!/bin/sh\n[ -e "$5" ] || { echo no trace >&2; exit 1; }\n'
        'cp "$5" "${2#--walks=}"; head -c 16 /dev/zero >"${3#--flushes=}"\n'
        'echo all >"${4#--regions=}"\n'
    )
    program.chmod(0o755)
    monkeypatch.setattr(walks, "tools_folder", lambda: tmp_path)
    (tmp_path / "trace").write_bytes((HEAP | 0o4400).to_bytes(8, "little"))
    walked, flushes, regions = walks.read(tmp_path / "trace")
    assert (walked.va.tolist(), flushes.tolist(), regions) == ([HEAP], [0, 0], "all\n")
    with pytest.raises(TlbtrapError, match=r"^no trace$"):
        walks.read(tmp_path / "absent")


@pytest.mark.parametrize(
    "later",
    [
        "",
        "stack 0x7fffff000000 0x7ffffffff000",
        "mapped 0x7f0000100000 0x7f0000200000",
        "mapped 0x500000 0x600000\ngone 0x500000 0x600000",
        "gone 0x401000 0x402000\nmapped 0x401000 0x402000",
        "mapped 0x403000 0x409000\ngone 0x404000 0x500000",
    ],
    ids=["same", "deeper stack", "split", "freed", "remapped", "trimmed"],
)
def test_layouts_that_end_alike_line_up(later):
    walks.check_layouts(MAPS, REGIONS + later)


@pytest.mark.parametrize(
    ("regions", "named"),
    [
        (REGIONS + "mapped 0x500000 0x600000", "0x500000-0x600000"),
        (REGIONS + "gone 0x400000 0x404000", "0x400000-0x404000"),
        (REGIONS + "gone 0x401000 0x402000", "0x400000-0x401000"),
        (REGIONS + "mapped 0x404000 0x405000", "0x400000-0x404000"),
        (REGIONS.replace("0x7ffffffff000", "0x7fffffffe000"), "-0x7fffffffe000"),
        ("", "0x400000-0x404000"),
    ],
    ids=["more", "fewer", "hole", "longer", "moved stack", "none"],
)
def test_layouts_that_differ_are_refused_with_the_place(regions, named):
    with pytest.raises(TlbtrapError, match=f"do not line up: .*{named} mapped"):
        walks.check_layouts(MAPS, regions)
