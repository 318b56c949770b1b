"""The experiments' figures in the manual are those of the runs in docs/results."""

import re
import subprocess
import sys

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.experiments.catalogue import definitions

EVALUATION = PROJECT / "docs/evaluation.md"
STALE = """It takes 1<!-- contiguitas-13; unavailable; 8; software --> cycles.

<!-- panel: contiguitas-13; unavailable -->
| old |

The end.
"""


def tables(*arguments):
    script = PROJECT / "scripts/tables.py"
    return subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)


def test_the_manual_agrees_with_the_stored_runs():
    done = tables("--check")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_stale_cell_or_table_is_found_and_then_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(STALE)
    checked = tables("--check", page)
    assert checked.returncode == 1 and "-It takes 1<" in checked.stdout
    assert "-| old |" in checked.stdout and page.read_text() == STALE

    assert tables(page).returncode == 0
    # A software migration takes 2,880 cycles, and 500 for each core's shootdown.
    assert page.read_text().startswith("It takes 6,880<!--")
    assert re.search(r"^\| 64 +\| 34,880 .*\|\n\nThe end.\n\Z", page.read_text(), re.MULTILINE)


@pytest.mark.parametrize(
    "text",
    [
        "1<!-- contiguitas-13; unavailable; 9; software -->",
        "1<!-- contiguitas-14; a -->",
        "1 <!-- contiguitas-13; unavailable; 8; software -->",
        "1x<!-- contiguitas-13; unavailable; 8; software -->",
    ],
)
def test_a_comment_that_marks_no_figure_is_refused(tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    done = tables(tmp_path / "page.md")
    assert done.returncode and done.stderr.count("\n") == 1


@pytest.mark.parametrize("kind", ["claims", "targets"])
def test_each_claim_and_target_is_published_once(kind):
    listed = " ".join(re.findall(rf"<!-- {kind}: (.+) -->", EVALUATION.read_text())).split()
    wanted = [name for name, one in definitions.experiments().items() if getattr(one, kind)]
    assert sorted(name for name in listed if "@" not in name) == sorted(wanted)


def test_no_table_of_the_evaluation_has_a_figure_typed_by_hand():
    typed = re.findall(r"\n\n(?:\|.*\n)+", EVALUATION.read_text())
    assert [table for table in typed if re.search(r"\| [\d,.]+%? +\|", table)] == []
