"""The kernel trusts no argument, and no reader of a trace."""

import pytest

from kernel.guest import parse_counters
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions


def test_the_most_models_fit_the_system_call_when_spelt_out(guest):
    specs = [f"asap:name={'n' * 29}{i:02},scale=0.01" for i in range(16)]
    counters, _ = guest.trapped(
        "true", options=Request.resolve(RunOptions(models=specs)).arguments(["tlb", "models"])
    )
    assert sum(key.endswith(".baseline_cycles") for key in counters) == 16


def test_the_system_call_trusts_no_argument(any_guest):
    outcomes = dict(line.split(" ", 1) for line in any_guest.sh("misuse").splitlines())
    assert outcomes == {
        "plain": "OK",
        "null_attr": "EFAULT",
        "short_struct": "EINVAL",
        "huge_struct": "E2BIG",
        "first_struct": "OK",
        "newer_struct": "OK",
        "newer_field_set": "E2BIG",
        "unknown_flag": "EINVAL",
        "unknown_engine": "EINVAL",
        "wild_spec": "EFAULT",
        "endless_spec": "E2BIG",
        "wild_error": "EFAULT",
        "closed_pidfd": "EBADF",
        "not_a_pidfd": "EBADF",
        "zombie": "ESRCH",
        "short_error": "EINVAL",
        "short_error_text": "unk|xxx",
        "names_without_flag": "EINVAL",
        "names_and_process": "EINVAL",
        "wild_names": "EFAULT",
        "endless_names": "E2BIG",
        "empty_name": "EINVAL",
        "record_by_name": "EINVAL",
        "record_self": "EINVAL",
        "control_unattached": "ESRCH",
        "control": "OK",
        "unknown_control": "EINVAL",
        "control_stray_argument": "EINVAL",
        "attach_twice": "EBUSY",
        "unknown_ioctl": "ENOTTY",
        "unknown_action": "EINVAL",
        "unknown_view": "EINVAL",
        "map_without_ring": "ENODEV",
        "detach": "OK",
        "detach_again": "OK",
        "control_after_detach": "ESRCH",
        "attach_after_detach": "OK",
        "unknown_policy": "EINVAL",
        "stray_argument": "EINVAL",
        "drop_privilege": "OK",
        "unprivileged": "EPERM",
        "unprivileged_names": "EPERM",
        "unprivileged_policy": "OK",
    }


def test_the_ring_cannot_be_mapped_wrongly(any_guest):
    assert any_guest.sh("bad_reader mappings").split() == ["EINVAL"] * 3


@pytest.mark.parametrize("ending", ["kill", "close"])
def test_a_reader_that_never_reads_holds_the_program_up_until_either_goes(guest, ending):
    counters = parse_counters(guest.sh('bad_reader "$1"', ending))
    assert counters["trace.waits"] == 1 and counters["trace.lost_events"] == 0
    assert counters["signal"] == (9 if ending == "kill" else 0)


def test_a_tail_that_makes_no_sense_only_spoils_the_trace(any_guest):
    counters = parse_counters(any_guest.sh("bad_reader scribble"))
    assert counters["trace.lost_events"] > 0 and counters["signal"] == 0
