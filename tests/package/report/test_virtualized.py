"""The report on results from guests: their labels, their prices, and what it says of the host."""

import json
import re
from dataclasses import asdict, replace
from html import unescape
from pathlib import Path

import pytest

from package.analysis.agile.support import compare, run_of
from package.report.samples import counted
from tlbtrap import linear
from tlbtrap.analysis.agile import designs
from tlbtrap.measure.request import Request
from tlbtrap.measure.specs import declarations
from tlbtrap.options.run import RunOptions
from tlbtrap.results import result
from tlbtrap.vm import HostOptions, VmOptions
from tools.support import sample_result

WALKS, NATIVE, SHADOW, NESTED = 1000, 30, 36, 80
COSTS = ("--walk-cycles", f"4K={NATIVE}", "--walk-cycles", f"4K+4K={NESTED}")
DIRECT = {"direct.both": 400, "direct.vmm_only": 300, "direct.guest_only": 200}
DIRECT["direct.neither"] = 100
AGILE = {"shadow": 700, "switch_1": 200, "switch_2": 40, "switch_3": 30, "switch_4": 15}
AGILE |= {"switch_5": 5, "nested": 10, "accesses": 6120, "exits": 1234, "vmm_cycles": 9000}
FORMATS = pytest.mark.parametrize("form", ["table", "html"])


def made(models=("none",), counters=None, dimensions=2, **configuration):
    trap = Request.resolve(RunOptions(models=list(models)), nested=True)
    host = HostOptions() if dimensions else None
    configuration = {"vm": VmOptions(host=host).describe(), "command": ["app"]} | configuration
    counts = {"tlb.walks": WALKS} | (counters or {})
    one = sample_result(counts, models=trap.models, dimensions=dimensions, **configuration)
    schemes, metrics = declarations(trap.tlb, trap.models)
    return replace(one, schemes=schemes, metrics=metrics)


def saved(name, *arguments, **configuration):
    result.save(made(*arguments, **configuration), Path(name))
    return name


def native(name, cycles, **configuration):
    counters = {"walker.walks": WALKS, "walker.cycles": cycles * WALKS}
    return saved(name, ["walker"], counters, None, **configuration)


def agile(name="run"):
    """One interval with two exits and a thousand walks, but for the counters of `agile`."""
    one = designs.added_to(made(), compare(run_of([], 0.5), [0.25] * WALKS), {})
    counters = one.counters | {f"agile.{key}": count for key, count in AGILE.items()}
    result.save(replace(one, counters=counters), Path(name))
    return name


def cycles(document, name="run"):
    return {row["scheme"]: row["walk_cycles"] for row in document["rows"] if row["result"] == name}


def text_of(report, form, *arguments):
    """The words of either output, with a space between them."""
    text = report(*arguments, "--format", form)
    if form == "html":
        text = unescape(re.sub(r"<[^>]*>", " ", text))
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("thp", "in_guest", "in_host", "label"),
    [
        ("never", 0, 0, "4K+4K"),
        ("madvise", 1, 0, "THP+4K"),
        ("always", 0, 0, "THP+4K"),
        ("never", 0, 500, "4K+4K"),
        ("never", 0, 501, "4K+THP"),
        ("madvise", 900, 990, "THP+THP"),
    ],
)
def test_a_guests_result_has_one_configuration_of_two_page_sizes(
    report, thp, in_guest, in_host, label
):
    huge = {"engine.guest_huge_walks": in_guest, "engine.host_huge_walks": in_host}
    costs = {"4K": 1, "THP": 2, "4K+4K": 3, "THP+4K": 4, "4K+THP": 5, "THP+THP": 6, "4K+shadow": 7}
    options = [f"--walk-cycles={key}={cost}" for key, cost in costs.items()]
    [row] = report.json(saved("run", counters=huge, thp=thp), *options)["rows"]
    assert (row["configuration"], row["walk_cycles"]) == (label, costs[label] * WALKS)


def test_a_native_cost_does_not_price_a_guest(report):
    document = report.json(saved("run"), "--walk-cycles", NATIVE)
    assert cycles(document) == {"plain paging": None}
    assert "--walk-cycles 4K+4K=N" in " ".join(document["notes"])


def test_a_measured_guest_has_no_second_row_for_its_perf_file(report):
    files = [counted("a.txt", 10**6, 80_000, WALKS), counted("b.txt", 10**6, 30_000, WALKS)]
    rows = report.json(saved("run"), "--perf", f"4K+4K={files[0]}", f"4K={files[1]}")["rows"]
    found = [(row["result"], row["configuration"], row["walk_cycles"]) for row in rows]
    assert found == [("run", "4K+4K", 80_000), ("b.txt", "4K", 30_000)]


def test_a_perf_file_with_no_label_is_offered_those_of_the_results(report):
    perf = counted("a.txt", 10**6, 80_000, WALKS)
    message = report.refusal(saved("run"), native("bare", 1), "--perf", perf)
    assert "--perf 4K=a.txt or 4K+4K=a.txt" in message


def test_direct_segments_cost_what_table_4_6_says(report):
    document = report.json(saved("run", ["direct"], DIRECT), *COSTS)
    expected = {
        "plain paging": 80_000,
        "direct dual": linear.dual_direct(WALKS, NATIVE, NESTED, both=0.4, vmm=0.3, guest=0.2),
        "direct vmm": linear.vmm_direct(WALKS, NATIVE, NESTED, inside=0.7),
        "direct guest": linear.guest_direct(WALKS, NATIVE, NESTED, inside=0.6),
    }
    assert cycles(document) == pytest.approx(expected)
    assert cycles(document)["direct dual"] == pytest.approx(300 * 35 + 200 * 31 + 100 * 80)
    assert not any("natively trapped" in note for note in document["notes"])


def test_speculation_in_two_dimensions(report):
    outcomes = {"diagonal": 400, "horizontal": 300, "mispredicted": 200, "unpredicted": 100}
    name = saved("run", ["spectlb_2d"], {f"spectlb_2d.{key}": n for key, n in outcomes.items()})
    row = report.json(name, *COSTS, "--ideal-cycles", 10**6)["rows"][1]
    assert (row["scheme"], row["share_saved"]) == ("spectlb_2d", 0.4)
    assert row["overhead"] == pytest.approx((300 * 35 + 200 * 100 + 100 * 80) / 10**6)


def test_agile_paging_costs_what_table_5_4_says_and_its_exits(report):
    document = report.json(agile(), *COSTS, "--walk-cycles", f"4K+shadow={SHADOW}")
    in_walks = linear.agile_paging(WALKS, NESTED, SHADOW, leaf_nested=0.2, more_nested=0.1)
    expected = {"plain paging": 80_000, "agile": in_walks + 9000, "agile vmm": 9000}
    for name in ("shadow", "agile_period", "agile_plain"):
        expected |= {name: 36_000 + 4000, f"{name} vmm": 4000}
    for name in ("shsp", "agile_late"):
        expected |= {name: 80_000, f"{name} vmm": 0}
    assert cycles(document) == pytest.approx(expected)
    assert not any("walk_shadow" in note for note in document["notes"])


def test_a_shadow_walk_with_no_cost_has_that_of_a_native_one(report):
    document = report.json(agile(), *COSTS)
    assert cycles(document)["shadow"] == pytest.approx(30_000 + 4000)
    note = "No cost was given for 4K+shadow, so walk_shadow is that of a native walk."
    assert document["notes"].count(note) == 1


def test_with_neither_cost_only_the_exits_have_a_price(report):
    document = report.json(agile(), "--walk-cycles", f"4K+4K={NESTED}")
    assert (cycles(document)["shadow"], cycles(document)["shadow vmm"]) == (None, 4000)
    assert "it needs the cost of a 4K+shadow walk" in " ".join(document["notes"])


@pytest.mark.parametrize(("given", "cost"), [((), 25), (("--walk-cycles", "4K=10"), 10)])
def test_a_native_results_walker_prices_walk_native_unless_it_is_given(report, given, cost):
    walker = {"walker.walks": WALKS, "walker.cycles": NESTED * WALKS}
    guest = saved("run", ["direct", "walker"], DIRECT | walker)
    others = native("huge", 7, thp="always"), native("other", 9, command=["other"])
    document = report.json(*others, guest, native("bare", 25), *given)
    expected = linear.vmm_direct(WALKS, cost, NESTED, inside=0.7)
    assert cycles(document)["direct vmm"] == pytest.approx(expected)
    assert any("'walker' in bare" in source for source in document["sources"]) == (not given)


def test_a_scheme_that_needs_a_native_walk_says_so(report):
    document = report.json(saved("run", ["direct"], DIRECT), "--walk-cycles", f"4K+4K={NESTED}")
    assert cycles(document)["direct dual"] is None
    assert "it needs the cost of a 4K walk" in " ".join(document["notes"])


@FORMATS
def test_the_host_column_tells_hosts_apart(report, form):
    hosts = {
        "default, THP always": HostOptions(),
        "ca, THP never, ordered, aged, 40% hog": HostOptions(
            paging="ca", thp="never", ordered_tables=True, age=True, fragment=40
        ),
        "hugetlb 1G": HostOptions(hugetlb="1G"),
        "default, THP always, shadow": HostOptions(shadow=True),
    }
    names = [saved(f"r{n}", vm={"host": asdict(one)}) for n, one in enumerate(hosts.values())]
    text = text_of(report, form, *names, saved("kvm", vm=None), saved("bare", dimensions=None))
    assert " THP host " in text
    for cell in (*hosts, "KVM", "-"):
        assert f"app ca never {cell} " in text


def test_native_results_have_no_host_column_and_no_agile_table(report):
    text = report(native("bare", 25))
    assert not re.search(r"\bhost\b|nested", text)


@FORMATS
def test_the_hosts_levels_follow_the_guests(report, form):
    served = {"pl1_l2": 4, "host_pl4_pwc": 8, "host_pl1_l1": 1, "host_pl1_memory": 3}
    name = saved("run", ["walker"], {f"walker.{key}": n for key, n in served.items()})
    rows = (
        "walker PL1 0.0% 0.0% 100.0% 0.0% 0.0% "
        "walker host PL4 100.0% 0.0% 0.0% 0.0% 0.0% "
        "walker host PL1 0.0% 25.0% 0.0% 0.0% 75.0% "
    )
    assert rows in text_of(report, form, name)


@FORMATS
def test_the_agile_table_is_laid_out_as_table_5_6(report, form):
    text = text_of(report, form, agile())
    assert "design shadow L4 L3 L2 L1 L0 nested accesses exits" in text
    assert " agile 70.0% 20.0% 4.0% 3.0% 1.5% 0.5% 1.0% 6.12 1,234 " in text
    assert " shsp 0.0% 0.0% 0.0% 0.0% 0.0% 0.0% 100.0% 24.00 0 " in text


def test_an_agile_result_with_no_walks_has_no_shares(report):
    path = Path(agile("idle"), result.FILE_NAME)
    document = json.loads(path.read_text())
    document["counters"]["tlb.walks"] = 0
    path.write_text(json.dumps(document))
    assert "L4" not in report("idle", *COSTS)


@FORMATS
def test_hostile_words_about_the_host_stay_text(report, form):
    words = "<script>x</script>[red]\x1b[2J$\\frac{$\udcff\ud800"
    hosts = [dict.fromkeys(("paging", "thp", "fragment"), words), {"hugetlb": words}]
    names = [saved(f"r{n}", vm={"host": host}) for n, host in enumerate(hosts)]
    text = report(*names, *COSTS, "--format", form)
    assert "\x1b" not in text and ("<script" in text) == (form == "table")
    assert r"hugetlb <script>x</script>[red]\x1b[2J$\frac{$\xff\ud800" in unescape(text)


@FORMATS
def test_a_host_of_any_shape_is_reported(report, form):
    odd = [None, True, 0, -1.5, 10**30, "", "word", [], [[1]], {}, {"a": {}}]
    hosts = [*odd, *(dict.fromkeys(asdict(HostOptions()), value) for value in odd)]
    names = [saved(f"r{n}", vm={"host": host}) for n, host in enumerate(hosts)]
    names += [saved(f"flat{n}", dimensions=1, vm={"host": host}) for n, host in enumerate(odd)]
    text = text_of(report, form, *names)
    assert all(f" {name} " in text for name in names) and "hugetlb [[1]]" in text


@pytest.mark.parametrize(
    ("dimensions", "vm", "warns"),
    [
        (1, None, True),
        (1, VmOptions(host=HostOptions(shadow=True, disclose=False)).describe(), True),
        (1, VmOptions().describe(), False),
        (2, None, False),
        (None, None, False),
    ],
    ids=["any guest", "shadow", "the test VM", "disclosed", "native"],
)
def test_a_guest_with_one_dimension_is_warned_of(report, dimensions, vm, warns):
    name = saved("run", dimensions=dimensions, vm=vm)
    assert ("one dimension only" in text_of(report, "table", name)) == warns
    label = report.json(name)["rows"][0]["configuration"]
    assert label == ("4K+4K" if dimensions == 2 else "4K")


@pytest.mark.parametrize("form", ["table", "html", "json"])
@pytest.mark.parametrize(
    ("counter", "warning"),
    [
        ("traps.coarse", "traps (1,234) were on a huge page that lies on smaller host pages"),
        ("traps.unbacked", "the host gave no address for some misses (1,234)"),
    ],
)
def test_misses_that_the_host_hid_are_warned_of(report, form, counter, warning):
    names = saved("some", counters={counter: 1234}), saved("none", counters={counter: 0})
    text = text_of(report, form, *names)
    assert warning in text and "(0)" not in text
