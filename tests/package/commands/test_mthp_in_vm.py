"""`tlbtrap run --mthp`, checked in pagemap, where the module has no part."""

from kernel.memory import THP_FOLDER
from tlbtrap.contiguity import survey
from tlbtrap.policies import THP_SWITCH
from tlbtrap.results import result
from tools.support import shell, tlbtrap

SWITCHES = f"cat {THP_SWITCH} {THP_FOLDER}/hugepages-*/enabled"
PAGES = 8192
# Without folios, hardly any two pages that are touched in scattered order get neighbouring frames.
SURVEYED = f"tlbtrap-contiguity --output=$0.survey -- gups --size={PAGES * 4}K --touch=scattered"


def peak_under(vm, workdir, name, options):
    run = f"tlbtrap run {options} --no-children -o {name} -- sh -c '{SURVEYED} --updates=0' {name}"
    done = shell(vm, workdir, run)
    assert done.returncode == 0, done.stderr
    return survey.parse((workdir / f"{name}.survey").read_text()).peak


def pages_in_runs_from(peak, least):
    return sum(peak[f"sizes.{size}.pages"] for size in survey.size_classes(peak) if size >= least)


def test_the_listed_size_is_used_and_no_other_and_every_switch_is_put_back(vm, workdir):
    larger = f"{THP_FOLDER}/hugepages-1024kB/enabled"
    plain = peak_under(vm, workdir, "plain", "--thp never")
    vm.run(["sh", "-c", f"echo always >{larger}"])
    try:
        before = vm.run(["sh", "-c", SWITCHES]).stdout
        folios = peak_under(vm, workdir, "folios", "--mthp 64K")
        assert vm.run(["sh", "-c", SWITCHES]).stdout == before
    finally:
        vm.run(["sh", "-c", f"echo never >{larger}"])

    # Linux falls back to a base page whenever it has no free folio at hand.
    assert pages_in_runs_from(folios, 16) > PAGES * 7 / 8
    assert pages_in_runs_from(plain, 16) < PAGES / 8
    assert pages_in_runs_from(folios, 256) < PAGES / 8
    stored = result.load(workdir / "folios").configuration
    assert (stored.mthp, stored.thp) == ("64K", "never")

    results = workdir / "plain", workdir / "folios"
    assert b" mTHP " in tlbtrap("report", *results).stdout
    rows = tlbtrap("report", *results, "--format=csv").stdout.decode().splitlines()
    assert {row.rpartition(",")[2] for row in rows} == {"mthp", "", "64K"}
