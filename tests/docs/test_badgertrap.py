"""The ported wrapper of docs/badgertrap.md traps in each of BadgerTrap's three modes."""

import re
import subprocess

import pytest

from tlbtrap.build import build_tools
from tlbtrap.build.files import PROJECT
from tools.support import GUPS, PAUSE_GUPS, parse_stats, shell

RUN = f"{' '.join(GUPS)} >/dev/null & pid=$!"
# Each leaves a finished GUPS as $pid.
SCRIPTS = {
    "name": f"./wrapper name gups; {RUN}; wait $pid; ./wrapper name",
    "self": f"./wrapper self {RUN}; wait $pid",
    "pid": f"{PAUSE_GUPS}; ./wrapper pid $pid; kill -CONT $pid; wait $pid",
}


@pytest.mark.parametrize("mode", SCRIPTS)
def test_a_mode_gives_the_counters_that_the_page_names(vm, workdir, mode):
    tools, source = build_tools(), PROJECT / "docs/examples/badgertrap.c"
    flags = "-Wall", "-Werror", f"-I{tools}/include", f"-L{tools}/lib"
    subprocess.run(["cc", *flags, source, "-ltlbtrap", "-o", workdir / "wrapper"], check=True)
    done = shell(vm, workdir, f"{SCRIPTS[mode]}; cat /proc/tlbtrap/$pid/stats")
    counters = parse_stats(done.stdout)
    assert counters["process.finished"] == 1
    assert counters["tlb.walks"] == counters["tlb.walks_4k"] > 50_000
    named = re.findall(r"`(tlb\.\w+)`", (PROJECT / "docs/badgertrap.md").read_text())
    assert len(named) > 4 and set(named) <= counters.keys()
