"""Classifies each page by its flags in /proc/kpageflags."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tlbtrap.analysis.scan.vocabulary import GIGABYTE

Flags = NDArray[np.uint64]
Classes = NDArray[np.uint8]

UPTODATE, LRU, SLAB, BUDDY, ANON, SWAPBACKED = (1 << bit for bit in (3, 5, 7, 10, 12, 14))
HEAD, TAIL, HUGE, HWPOISON, NOPAGE = (1 << bit for bit in (15, 16, 17, 19, 20))
ZERO_PAGE, PAGE_TABLE, RESERVED = (1 << bit for bit in (24, 26, 32))


class Page(IntEnum):
    """The classes of page, from the least to the most in the way of a large allocation."""

    ABSENT = 0
    FREE = 1
    MOVABLE = 2
    HUGETLB = 3
    GIGANTIC = 4
    UNKNOWN = 5
    BUFFER = 6
    SLAB = 7
    PAGE_TABLE = 8
    RESERVED = 9

    @property
    def key(self) -> str:
        return self.name.lower()


UNMOVABLE = [Page.BUFFER, Page.SLAB, Page.PAGE_TABLE, Page.RESERVED]
# The kernel reaches these pages through its linear map, so no remapping could move them.
FIXED = [Page.SLAB, Page.PAGE_TABLE, Page.RESERVED]

# A page gets the class of the first rule for which it has any of the flags.
_RULES = (
    (NOPAGE, Page.ABSENT),
    (BUDDY, Page.FREE),
    (RESERVED | HWPOISON, Page.RESERVED),
    (SLAB, Page.SLAB),
    (PAGE_TABLE, Page.PAGE_TABLE),
    (HUGE, Page.HUGETLB),
    # The flags other than LRU catch a page that is still on its way to an LRU list.
    (LRU | ANON | SWAPBACKED | UPTODATE, Page.MOVABLE),
    # A compound page is never free, so a head with no other flag counts as a buffer. The huge zero
    # page is the exception, because Linux can drop it.
    (ZERO_PAGE, Page.UNKNOWN),
    (HEAD, Page.BUFFER),
)


def classify(flags: Flags) -> Classes:
    """Returns the class of each page of one aligned gigabyte, or of the first part of one."""
    # Older kernels show a compound page's flags on its head alone, so tails take their head's.
    is_tail = flags & np.uint64(TAIL) != 0
    if len(flags) == GIGABYTE and is_tail[1:].all():
        return np.full(GIGABYTE, Page.GIGANTIC, np.uint8)
    heads = np.maximum.accumulate(np.where(is_tail, 0, np.arange(len(flags))))
    flags = flags[heads]
    conditions = [flags & np.uint64(mask) != 0 for mask, _ in _RULES]
    return np.select(conditions, [page for _, page in _RULES], Page.UNKNOWN).astype(np.uint8)
