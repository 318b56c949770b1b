"""CSV, JSON, the page and the figures: complete, inert, and never over another file."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tlbtrap
from package.report.samples import M, counted, trapped
from tlbtrap import linear
from tlbtrap.costs import inputs
from tlbtrap.report.page import charts, drawing
from tlbtrap.results import result
from tools.support import VERSION_1, VERSION_1_DETAILS, VERSION_1_PLACEMENT

COSTS = ("--walk-cycles", "50", "--ideal-cycles", "5e8")
HOSTILE = "=cmd|'<script>alert(1)</script>$\\x$\"&amp;\x1b\udcff漢"
SHOWN = "=cmd|'<script>alert(1)</script>$\\x$\"&amp;\\x1b\\xff漢"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text.strip())


def hostile_result():
    one = result.load(VERSION_1_PLACEMENT)
    details = replace(
        one.details,
        mappings=[replace(row, name=HOSTILE) for row in one.details.mappings],
        pcs=[replace(row, name="[x]", symbol=HOSTILE) for row in one.details.pcs],
    )
    configuration = replace(one.configuration, command=["<b>$_{", HOSTILE], paging=HOSTILE)
    result.save(replace(one, details=details, configuration=configuration), Path("-<i>"))
    return "./-<i>"


def test_csv_json_and_the_frame_agree(report):
    folders = trapped("a"), trapped("b", scale=2**53 + 1 >> 3)
    frame = tlbtrap.load(*folders, walk_cycles=50, ideal_cycles=5e8)
    lines = list(csv.DictReader(io.StringIO(report(*folders, *COSTS, "--format", "csv"))))
    document = report.json(*folders, *COSTS)
    assert (document["format"], document["format_version"]) == ("tlbtrap-report", 1)
    assert list(lines[0]) == list(document["rows"][0]) == list(frame.columns)
    for name, kind in (("overhead", float), ("trapped_walks", int), ("scheme", str)):
        assert [kind(line[name]) for line in lines] == [row[name] for row in document["rows"]]
        assert [kind(line[name]) for line in lines] == list(frame[name])
    assert (lines[0]["mpki"], document["rows"][0]["mpki"]) == ("", None)


def test_the_first_reports_keys_stay(report):
    """Programs read them."""
    stored = json.loads((Path(__file__).parent / "data/report-v1.json").read_text())
    file = counted("perf.txt", 1100 * M, 100 * M, 4 * M, instructions=2000 * M)
    document = report.json(trapped("a"), "--perf", file)
    assert document.keys() >= stored.keys()
    for key in ("rows", "perf"):
        for row, old in zip(document[key], stored[key], strict=True):
            assert {name: row[name] for name in old} == pytest.approx(old)


@pytest.mark.parametrize("kind", ["process", "interval", "mapping", "pc"])
def test_breakdowns_as_data_add_up(report, kind):
    walks = result.load(VERSION_1_DETAILS).counters["tlb.walks"]
    name = "walks" if kind in ("mapping", "pc") else "tlb.walks"
    assert tlbtrap.load(VERSION_1_DETAILS, by=kind)[name].sum() == walks
    assert sum(row[name] for row in report.json(VERSION_1_DETAILS, "--by", kind)["rows"]) == walks
    lines = csv.DictReader(io.StringIO(report(VERSION_1_DETAILS, "--by", kind, "--format", "csv")))
    assert sum(int(line[name]) for line in lines) == walks


def test_text_stays_text_in_csv(report):
    folder = hostile_result()
    [line, *_] = csv.DictReader(io.StringIO(report(folder, "--format", "csv")))
    assert (line["paging"], line["result"]) == (f"'{SHOWN}", "'-<i>")
    [line, *_] = csv.DictReader(io.StringIO(report(folder, "--by", "pc", "--format", "csv")))
    assert line["symbol"] == f"'{SHOWN}"
    assert report.json(folder)["rows"][0]["paging"] == HOSTILE


def test_text_stays_text_in_the_page(report):
    page = Page(report(hostile_result(), VERSION_1, *COSTS, "--format", "html"))
    assert not {"script", "b", "i"} & set(page.tags)
    assert SHOWN in page.texts
    assert any(text.startswith(f"{SHOWN}+0x") for text in page.texts)
    assert report.messages == ""


def test_the_page_has_every_part_and_needs_nothing_else(report):
    report(VERSION_1_PLACEMENT, VERSION_1, *COSTS, "-o", "out/report.html")
    page = Page(Path("out/report.html").read_text())
    titles = ["Overhead by scheme", "Outcomes of spot", "Coverage by the largest mappings"]
    titles += ["Virtual to physical", "Top VMAs", "Top PCs"]
    assert [title for title in page.texts if title in titles] == titles
    assert page.tags.count("svg") == len(titles)
    assert {formula.text for formula in linear.FORMULAS.values()} <= set(page.texts)
    # 4,031,037 walks of 50 cycles, in the table and on its bar.
    assert page.texts.count("40.3%") == 2
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert links and all(link.startswith("#") for link in links)


@pytest.mark.parametrize(
    ("options", "title"),
    [((), "Walks left by each scheme"), (COSTS[:2], "Cycles in walks by scheme")],
)
def test_the_page_claims_no_more_than_is_known(report, options, title):
    texts = Page(report(VERSION_1, *options, "--format", "html")).texts
    assert title in texts and "Overhead by scheme" not in texts


def test_the_picture_has_each_sample_at_its_frame():
    placement = result.load(VERSION_1_PLACEMENT).details.placement
    dots = [dot for line in drawing.placement(placement).axes[0].lines for dot in line.get_xydata()]
    assert [y * 2**20 for _, y in sorted(map(tuple, dots))] == [pa for _, pa, _ in placement.pages]


def test_figures_for_papers(report):
    report(VERSION_1_PLACEMENT, *COSTS, "--figures", "figures")
    names = ["overhead", "outcomes-spot", "coverage", "mapping-1", "vmas-1", "pcs-1"]
    files = {path.name: path.read_bytes() for path in Path("figures").iterdir()}
    assert files.keys() == {f"{name}.{form}" for name in names for form in ("svg", "pdf")}
    assert "segment ideal" in ElementTree.fromstring(files["overhead.svg"]).itertext()
    assert files["overhead.pdf"].startswith(b"%PDF") and b"/Type3" not in files["overhead.pdf"]

    Path("figures/overhead.svg").unlink()
    assert "exists" in report.refusal(VERSION_1_PLACEMENT, *COSTS, "--figures", "figures")
    assert not Path("figures/overhead.svg").exists()


def test_an_output_is_never_overwritten(report):
    Path("old.csv").write_text("kept")
    assert "exists" in report.refusal(VERSION_1, "-o", "old.csv")
    assert Path("old.csv").read_text() == "kept"


def test_work_grows_with_the_number_of_results(report):
    """In function calls, which a busy machine cannot change."""
    folders = [trapped(f"r{n}", command=f"app {n}") for n in range(200)]
    file = counted("p", 9 * M, M, M)

    def calls(count):
        made = 0

        def tally(*_):
            nonlocal made
            made += 1

        sys.setprofile(tally)
        try:
            report(*folders[:count], "--perf", file)
        finally:
            sys.setprofile(None)
        return made

    calls(1)
    small, medium, large = map(calls, (50, 100, 200))
    assert large - medium < 2.05 * (medium - small)


def test_limits(report, monkeypatch):
    assert "the limit is 10,000" in report.refusal(*["x"] * (inputs.MAX_RESULTS + 1))
    monkeypatch.setattr(charts, "MAX_RESULTS", 1)
    assert "too many results for charts" in report.refusal(VERSION_1, VERSION_1, "--format", "html")


@pytest.mark.parametrize("arguments", [["--help"], ["report", str(VERSION_1)]])
def test_heavy_libraries_load_only_when_needed(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tlbtrap", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "tlbtrap.results.result" in imported
    assert not imported & {"pandas", "numpy", "matplotlib", "scipy", "jinja2", "elftools"}
