"""Merges one file's hunks, three-way, into a Linux whose lines around them have changed.

The base is what a hunk shows of the old file, since the project keeps no other copy of Linux. As in
git, a change merges only if Linux has left alone the lines that the change removes and the line on
either side.

A hunk shows little of its file, so the place for a change must also be in the hunk's own function
or at its edge of the file, keep more than half of the context, and fit better than any other place.
If no such place exists, a place elsewhere is accepted only with all of the context: the lines have
then moved.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

CONTEXT_LINES = 3

_HUNK = re.compile(r"^@@ -\d+(?:,(\d+))? \+\d+(?:,\d+)? @@ ?(.*)\n((?:[-+ \\].*\n|\n)*)", re.M)
# Matches the heading that git prints after a hunk's numbers: the last line above the hunk that
# starts in column 0 and is not a label.
_HEADING = re.compile(r"(?!\w+:\s*(?:$|/[/*]))[A-Za-z_]")


class Change(NamedTuple):
    heading: str
    before: list[str]  # shorter than CONTEXT_LINES only at the start of the file
    removed: list[str]
    added: list[str]
    after: list[str]  # shorter than CONTEXT_LINES only at the end of the file


def merge(diff: str, text: str) -> str | None:
    """Returns `text` with the changes of `diff`, or None on a conflict."""
    if "\n\\" in diff:  # "No newline at end of file"
        return None
    lines = split_lines(text)
    merged: list[str] = []
    done = 0
    for change in _changes(diff):
        at = _place(change, lines)
        if at is None or at < done:
            return None
        merged += lines[done:at] + change.added
        done = at + len(change.removed)
    result = "".join(merged + lines[done:])
    return None if result == text else result


def split_lines(text: str) -> list[str]:
    """Split at newlines only, as `patch` does. `str.splitlines` also splits at a form feed."""
    return re.findall(r".*\n|.+", text)


def _changes(diff: str) -> Iterator[Change]:
    for hunk in _HUNK.finditer(diff):
        body = re.findall(r".*\n", hunk[3])
        # Cutting at the hunk's line count drops the blank line that ends a mail.
        old = [line[1:] or "\n" for line in body if line[0] != "+"][: int(hunk[1] or 1)]
        at = 0
        for is_change, group in groupby(body, key=lambda line: line[0] in "+-"):
            run = list(group)
            added = [line[1:] for line in run if line[0] == "+"]
            end = at + len(run) - len(added)
            if is_change:
                before, after = old[:at][-CONTEXT_LINES:], old[end:][:CONTEXT_LINES]
                yield Change(hunk[2], before, old[at:end], added, after)
            at = end


def _place(change: Change, lines: list[str]) -> int | None:
    """Returns where the change belongs, or None unless exactly one place fits best.

    The place is the index of the first line that the change removes, or of the line that follows
    what it adds.
    """
    fits = {}
    for at in range(len(lines) + 1):
        end = at + len(change.removed)
        if lines[at:end] != change.removed or lines[end : end + 1] != change.after[:1]:
            continue
        above = _agreement(change.before[::-1], lines[max(at - CONTEXT_LINES, 0) : at][::-1])
        below = _agreement(change.after, lines[end : end + CONTEXT_LINES])
        if above and below and above + below > CONTEXT_LINES:
            is_at_edge = min(len(change.before), len(change.after)) < CONTEXT_LINES
            is_at_home = is_at_edge or _is_under(change.heading, lines[: at - len(change.before)])
            if is_at_home or above + below == 2 * CONTEXT_LINES:
                fits[at] = is_at_home, above + below
    best = [at for at, fit in fits.items() if fit == max(fits.values())]
    return best[0] if len(best) == 1 else None


def _agreement(context: Sequence[str], found: Sequence[str]) -> int:
    """Returns how many lines of context match, counted outwards from the change.

    Context that is cut short by the file's edge matches either fully or not at all.
    """
    if context == found:
        return CONTEXT_LINES
    if len(context) < CONTEXT_LINES:
        return 0
    pairs = zip(context, found, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _is_under(heading: str, lines_above: Sequence[str]) -> bool:
    """Whether the lines above end inside the function that `heading` names.

    Only the function's name is compared, because stable releases change parameters.
    """
    found = next((line for line in reversed(lines_above) if _HEADING.match(line)), "")
    return _declared(found) == _declared(heading)


def _declared(heading: str) -> list[str]:
    # A macro such as SYSCALL_DEFINE5 has the function's name as its first argument.
    start = re.match(r"[A-Z_0-9]+\(\w+|[^(]*", heading)
    return re.findall(r"\w+", start[0])[-1:] if start else []
