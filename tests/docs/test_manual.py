"""The README and docs/ hold together, and name only commands and options that exist."""

import re
import shlex
from functools import cache

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.commands import make_parser

README = PROJECT / "README.md"
# Not docs/results, where `reproduce` may have left its tables.
PAGES = [README, *sorted(PROJECT.glob("docs/*.md")), *sorted(PROJECT.glob("docs/models/*.md"))]


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_or_the_models_page_lists_every_page():
    listed = {path for page in (README, PROJECT / "docs/models.md") for path, _ in links(page)}
    assert set(PAGES) - listed <= {README}


@pytest.mark.parametrize("name", ["README.md", "docs/getting-started.md"])
def test_a_newcomers_commands_are_understood(name):
    lines = re.findall(r"^    tlbtrap (.+)", (PROJECT / name).read_text(), re.MULTILINE)
    assert len(lines) >= 5
    for line in lines:
        assert make_parser().parse_args(shlex.split(line))
