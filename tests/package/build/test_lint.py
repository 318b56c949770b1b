"""Which lines of a kernel log count as findings, and which configurations get compiled."""

import importlib

import pytest

from tlbtrap.build.files import PROJECT


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "scripts")
    return importlib.import_module


def test_our_warnings_count_and_so_does_any_error(script):
    counted = [
        "mm/tlbtrap/page_alloc_at.c:3:1: warning: context imbalance in 'take'",
        "kmod/../emulator/lib/text.h:9: warning: Function parameter 'x' not described",
        "mm/tlbtrap/arm.o: warning: objtool: arm+0x1: unreachable instruction",
        "include/linux/mm.h:1:1: error: bad constant expression",
    ]
    others = ["  CC      mm/tlbtrap/arm.o", "mm/page_alloc.c:7:2: warning: context imbalance"]
    ours = ["mm/tlbtrap/page_alloc_at.c", "mm/tlbtrap/arm.c", "emulator/lib/text.h"]
    assert script("lint_kernel").findings_in("\n".join(others + counted), ours) == counted


def test_an_option_is_switched_off_with_all_that_depend_on_it(script):
    check_options = script("check_options")
    needs = check_options.dependencies(
        "config A\n\tbool\n\nconfig B\n\tdepends on A && X\n\n"
        "config C\n\tdepends on B\n\nconfig D\n\tdepends on X\n\thelp\n\t  Unlike A.\n"
    )
    assert check_options.switched_off({"A"}, needs) == "CONFIG_A=n\nCONFIG_B=n\nCONFIG_C=n\n"
