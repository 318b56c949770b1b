"""`--model asap` turns on ordered tables, and a result says whether it had them."""

import pytest

from tlbtrap import cli
from tlbtrap.commands import run
from tlbtrap.errors import TlbtrapError
from tlbtrap.report import count_table
from tlbtrap.results import result
from tools.support import sample_result, tlbtrap


@pytest.mark.vm
def test_a_run_has_them_and_says_so(tmp_path):
    gups = "gups", "--size=16M", "--updates=3000"
    done = tlbtrap("run", "--memory=512M", "--model=asap", "-o", tmp_path, "--", *gups)
    assert done.returncode == 0 and b"Turning on --ordered-tables" in done.stderr
    saved = result.load(tmp_path)
    assert saved.configuration.ordered_tables and saved.counters["asap.correct"] > 3000
    assert any("ordered page tables" in caveat for caveat in count_table.caveats(saved))
    assert not any("in order" in gap for gap in saved.gaps())


@pytest.mark.parametrize(
    ("options", "ordered"),
    [
        ("--nested --model=asap", True),
        ("--nested --model=all", True),
        ("--nested --model=walker:name=asap", False),
        ("--shadow --model=all", False),
    ],
)
def test_a_guest_s_host_has_them_too(tmp_path, monkeypatch, options, ordered):
    hosts = []

    def stop(vm_options, *rest):
        hosts.append(vm_options.host.ordered_tables)
        raise TlbtrapError("far enough")

    monkeypatch.setattr(run, "open_machine", stop)
    cli.main(["run", *options.split(), "-o", str(tmp_path), "--", "true"])
    assert hosts == [ordered]


@pytest.mark.parametrize(("uncovered", "warned"), [(90, True), (89, False)])
def test_a_result_says_if_asap_had_no_windows(uncovered, warned):
    counts = {"walks": 100, "coalesced": 10, "uncovered": uncovered, "prefetches": 0}
    gaps = sample_result({f"mine.{key}": count for key, count in counts.items()}).gaps()
    assert any("'mine' found none" in gap for gap in gaps) == warned
