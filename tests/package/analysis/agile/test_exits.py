"""Reading step 1's trace, and finding the program in it."""

import pytest

from package.analysis.agile.support import HEAP, KERNEL, OTHER, PAGE, PROGRAM, START, event
from tlbtrap.analysis.agile import exits
from tlbtrap.analysis.agile.exits import Exit
from tlbtrap.errors import TlbtrapError


def line(name, fields):
    return f"tlbtrap:        CPU 0/KVM-211   [001]    52.000000125: {name}:      {fields}\n"


def fills(seconds, pages, root=PROGRAM, start=HEAP):
    return [event(seconds, "fill", start + page * PAGE, root=root) for page in pages]


@pytest.mark.parametrize("reason", exits.REASONS[1:])
def test_an_exit_is_parsed(reason):
    text = line("kvm_shadow_exit", f"root=0x1a2c va={KERNEL:#x} level=2 reason={reason}")
    assert exits.parse([text]) == [Exit(52.000000125, reason, 0x1A2C, KERNEL, 2)]


def test_a_write_is_parsed_among_other_lines():
    lines = [
        "cpus=2\n",
        line("kvm_mmu_get_page", "root=0x2 va=0x0 level=1 gpa=0x0"),
        line("kvm_shadow_write", "root=0x10 va=0x401000 level=1 gpa=0x5008"),
        line("kvm_shadow_exit", "root=0x10 va=0x40"),
        "",
    ]
    assert exits.parse(lines) == [Exit(52.000000125, "write", 0x10, 0x401000, 1)]


def test_the_two_roots_of_page_table_isolation_are_one():
    texts = (f"root={root:#x} va=0x0 level=0 reason=switch" for root in (0x10, 0x11, 0x12))
    found = exits.parse(line("kvm_shadow_exit", text) for text in texts)
    assert [one.root for one in found] == [0x10, 0x10, 0x12]


@pytest.mark.parametrize(
    "rival",
    [
        fills(0, [0, 1] * 50, OTHER),
        [event(0, "fill", HEAP + 8 * n, root=OTHER) for n in range(50)],
        fills(0, range(50), OTHER, KERNEL),
        [event(0, "fault", HEAP + n * PAGE, root=OTHER) for n in range(50)],
    ],
    ids=["refills", "one page", "kernel", "faults"],
)
def test_the_program_is_who_touched_most_pages(rival):
    assert exits.of_program([*rival, *fills(1, range(3))]).root == PROGRAM


def test_the_run_has_the_whole_guests_exits_while_the_program_lives():
    before = [*fills(0, [0], OTHER), event(1, "switch", 0, 0)]
    own = fills(3, range(2))
    during = [event(2, "fault"), *own, *fills(4, [0], OTHER), *fills(5, [0], start=KERNEL)]
    run = exits.of_program([*before, *during, event(6, "switch", 0, 0), *fills(7, [0], OTHER)])
    assert (run.exits, run.start, run.length) == (during, START + 2, 3)
    assert run.first_fills() == {HEAP: 1, HEAP + PAGE: 2}


@pytest.mark.parametrize("events", [[], [event(0, "fault"), *fills(1, [0], start=KERNEL)]])
def test_a_trace_with_no_user_page_is_refused(events):
    with pytest.raises(TlbtrapError, match="no exit in user memory"):
        exits.of_program(events)


def test_a_trace_is_read_through_trace_cmd(tmp_path, monkeypatch):
    program = tmp_path / "trace-cmd"
    program.write_text('#!/bin/sh\n[ "$1 $2 $3" = "report -t -i" ] && cat "$4"\n')
    program.chmod(0o755)
    monkeypatch.setattr(exits.host, "find_program", lambda _: program)
    text = line("kvm_shadow_exit", "root=0x10 va=0x1000 level=1 reason=fill")
    # A thread's name can be any bytes.
    (tmp_path / "good").write_bytes(b"\xff" + text.encode())
    assert exits.read(tmp_path / "good") == (exits.parse([text]), 0x10)
    with pytest.raises(TlbtrapError, match=r"cannot read .*absent"):
        exits.read(tmp_path / "absent")
