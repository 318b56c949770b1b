"""The labels that say which page sizes, and which kind of paging, a cost was taken under."""

from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

BASE = "4K"
HUGE = "THP"
SHADOW = "shadow"

# In order: the native labels, GUEST+HOST page sizes under nested paging, and shadow paging.
LABELS = (
    BASE,
    HUGE,
    *(f"{guest}+{host}" for host in (BASE, HUGE, SHADOW) for guest in (BASE, HUGE)),
)

_WORDS = {
    **dict.fromkeys(("4k", "4kb", "4kib"), BASE),
    **dict.fromkeys(("thp", "2m", "2mb", "2mib"), HUGE),
    SHADOW: SHADOW,
}


def find(text: str) -> str | None:
    """Returns the label that `text` spells in any letter case, or None. 2M stands for THP."""
    label = "+".join(_WORDS.get(word.strip(), "?") for word in text.lower().split("+"))
    return label if label in LABELS else None


def parse(text: str) -> str:
    if label := find(text):
        return label
    known = ", ".join(LABELS)
    raise TlbtrapError(f"'{printable(text)}' is not a configuration; use one of {known}", status=2)


def native(label: str) -> str:
    """Returns the page size that the program itself has: the guest's part of the label."""
    return label.partition("+")[0]


def is_virtualized(label: str) -> bool:
    return native(label) != label


def virtualized(size: str) -> tuple[str, ...]:
    """Returns the labels of a guest whose program has this page size."""
    return tuple(label for label in LABELS if label != size and native(label) == size)
