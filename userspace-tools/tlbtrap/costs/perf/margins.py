"""Removes the margin that mail, comments and logs put before each line of perf's output."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from tlbtrap.costs.perf import events, human_form, rows

# How many lines are examined to decide whether a file has a margin.
_SAMPLE = 40
_MAX_MARGIN = 200
_MAX_LAYERS = 3

_MAIL = re.compile(r"^(?:[ \t\u00a0]{0,8}(?:>|&gt;)){1,16} ?")
_USUAL = r"""\s{0,16}(?:
        [#|:;*+%!]{1,3} | //{1,2} | -{1,2}(?=\s)  # comments, lists and patches
      | \[[^\]]{0,64}\](?:<\w{1,8}>)?:?           # dmesg, mpirun
      | (?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?(?=\s)
      | \d{1,6}(?::(?=\s)|(?=\t))                 # srun --label, cat -n
      | [\w./+-]{1,128}(?:\s{1,16}\||>)(?=\s)     # Docker Compose, an author's initials
      | (?=[\d./+-]{0,64}[^\W\d])[\w./+-]{1,128}:(?:\d{1,6}:)?  # grep
    )"""


def removed(lines: Sequence[str], is_perfs: Callable[[str], bool]) -> list[str]:
    """Returns the lines without their margin.

    A prefix is a margin only if all of perf's lines have it, so a single row that a user has
    commented out stays out.
    """
    lines = [_MAIL.sub("", line) for line in lines]
    sample = list(islice(filter(_is_telling, lines), _SAMPLE))
    plain = [line for line in sample if is_perfs(line)]
    if len(plain) == len(sample):
        return lines
    for margin in _candidates(lines):
        without = [margin.sub("", line) for line in sample if margin.match(line)]
        if all(map(margin.match, plain)) and sum(map(is_perfs, without)) > len(plain):
            return [margin.sub("", line) for line in lines]
    return lines


def _is_telling(line: str) -> bool:
    return len(line) <= rows.MAX_LENGTH and ("time elapsed" in line or events.has_count(line))


def _candidates(lines: Sequence[str]) -> Iterator[re.Pattern[str]]:
    """Yields the patterns of possible margins.

    perf puts nothing before its title, so any text there is a margin, even of an unknown kind.
    """
    title = next((line for line in lines if human_form.TITLE in line), "")
    before = title.partition(human_form.TITLE)[0].strip()
    if 0 < len(before) <= _MAX_MARGIN:
        # A margin's numbers are times or line numbers, which change and may be padded.
        parts = re.findall(r"\d+|\S", before)
        pattern = r"\s*+".join(r"\d++" if part.isdecimal() else re.escape(part) for part in parts)
        # A gap must follow the margin, or the margin might match the first digits of a count.
        yield re.compile(rf"^\s*+{pattern}(?:\s|$)")
    # Try the fewest layers first. A layer too many would take the "#" off our header's lines.
    for layers in range(1, _MAX_LAYERS + 1):
        yield re.compile(rf"^(?:{_USUAL}){{{layers}}}[ ]?", re.VERBOSE)
