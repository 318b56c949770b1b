"""TCG as users have it. The other tests give each CPU a thread of its own."""

import pytest

from kernel.test_sampling import MISS_RATE, PAGES, assert_near, run
from tlbtrap.vm import threads


@pytest.fixture(scope="module")
def by_default(boot):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(threads.VARIABLE)
        with boot(memory="512M") as guest:
            yield guest


def test_no_cpu_runs_code_that_another_has_changed(by_default):
    assert int(by_default.sh("patch_own_code 20000")) == 0


def test_a_program_that_waits_its_turn_is_sampled_as_well(by_default):
    busy = by_default.sh("(while :; do :; done) >/dev/null 2>&1 </dev/null & echo $!")
    counters, _ = run(by_default, "uniform", 1_200_000)
    by_default.sh(f"kill {busy}")
    assert_near(counters, PAGES + 1_200_000 * MISS_RATE)
    assert counters["traps"] < 800_000 and not counters["sample.unseen_walks"]
