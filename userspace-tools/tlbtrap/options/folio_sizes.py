"""The value of --mthp: the sizes of Linux's multi-size THP that a run turns on."""

import re

from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

# By their names in a result. Anonymous folios start at four pages, and end at a PMD's size.
SIZES_KIB = {
    **{f"{kib}K": kib for kib in (16, 32, 64, 128, 256, 512)},
    "1M": 1024,
    "2M": 2048,
}
PMD_SIZE = "2M"

# It takes the spelling of sysfs too, as in hugepages-64kB.
_SIZE = re.compile(r"\s*([0-9]{1,5})\s*([km])(?:i?b)?\s*", re.IGNORECASE)


def parse(text: str) -> str:
    """Returns the sizes in one spelling and order, so that equal runs have equal results."""
    wanted = set()
    for word in text.split(","):
        found = _SIZE.fullmatch(word)
        kib = found and int(found[1]) << (10 if found[2] in "mM" else 0)
        if kib not in SIZES_KIB.values():
            sizes = ", ".join(SIZES_KIB)
            reason = f"--mthp: '{word}' is no size of folio; take any of {sizes}, with commas"
            raise TlbtrapError(printable(reason), status=2)
        wanted.add(kib)
    return ",".join(name for name, kib in SIZES_KIB.items() if kib in wanted)


def listed(value: str | None) -> list[str]:
    return value.split(",") if value else []
