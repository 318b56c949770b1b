"""The workloads and the arithmetic of `make bench PARTS=prediction`."""

import pytest

from package.timing.support import runs, sample_timing
from speed import prediction
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp
from tlbtrap.measure.machines import tools_folder
from tlbtrap.timing import untrapped
from tlbtrap.timing.record import Trapped
from tools.support import assert_refused, tool


def last_line(*options):
    return int(tool("chase", *options).stdout.split()[1])


@pytest.mark.parametrize("pages", [1, 3])
def test_the_chase_is_one_cycle_through_every_line(pages):
    lines = 64 * pages
    visited = [last_line(f"--size={4 * pages}K", f"--steps={n + 1}") for n in range(lines)]
    assert sorted(visited) == list(range(lines))
    assert visited[-1] == 0


def test_the_seed_chooses_the_cycle():
    first, again, other = (last_line("--size=1M", "--steps=99", f"--seed={n}") for n in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("workload", [["gups", "--updates=0"], ["chase", "--steps=0"]])
@pytest.mark.parametrize("percent", [0, 25, 100])
def test_only_the_given_part_is_huge_even_under_always(vm, workload, percent):
    # The mode is changed in the guest, and put back.
    script = f"""switch={thp.SETTINGS}/enabled
        before=$(sed 's/.*\\[//; s/].*//' $switch); echo always >$switch
        tlbtrap-measure --engine fast --output /dev/stdout -- "$@"; echo $before >$switch"""
    done = vm.run(["sh", "-c", script, "sh", *workload, "--size=16M", f"--huge-percent={percent}"])
    assert f"\nfootprint.huge_pages {4096 * percent // 100}\n".encode() in done.stdout


def test_a_warm_up_sees_the_share(tmp_path, monkeypatch):
    ready, seen, look = tmp_path / "ready", tmp_path / "seen", thp._look

    def look_and_tell(*arguments):
        was_ready = ready.exists()
        look(*arguments)
        if was_ready:
            seen.touch()

    monkeypatch.setattr(thp, "_look", look_and_tell)
    script = """"$0" --size=64M --huge-percent=25 --pause | {
        read ready; : >"$1"; until [ -e "$2" ]; do sleep 0.01; done; kill -9 ${ready#* }; }"""
    command = ["sh", "-c", script, *map(str, (tools_folder() / "gups", ready, seen))]
    share = untrapped.warm_up(untrapped.Case(command, "THP")).huge_share
    assert share == pytest.approx(0 if thp.system_mode() == "never" else 0.25, abs=0.01)


@pytest.mark.parametrize("workload", ["gups", "chase"])
def test_a_bad_percentage(workload):
    assert_refused(tool(workload, "--huge-percent=101"), "from 0 to 100", 2)


@pytest.mark.parametrize(("timed", "met"), [(3.3, False), (3.4, True), (3.6, True), (3.7, False)])
def test_a_prediction_can_miss_on_either_side(timed, met):
    # 3 s with THP, and 50 million more walks at 10 ns.
    figure = prediction.figure("a", sample_timing(), 70_000_000, runs([timed - 1, timed + 1], 0))
    assert figure.value() == pytest.approx(3.5 / timed)
    assert (figure.is_met(), str(figure.target)) == (met, "0.95-1.05")


def test_a_share_that_was_not_had_fails_the_part():
    had = {"25%": Trapped(1, 0.245, []), "50%": Trapped(1, 0.48, [])}
    with pytest.raises(TlbtrapError, match=r"wanted 50% .* but 48\.0% was when trapped"):
        prediction.check_shares("when trapped", had)
