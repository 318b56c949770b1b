"""The sizes, verdicts and picture cells that a scan's modules share. Sizes are in 4 KiB pages."""

from dataclasses import dataclass

from tlbtrap.storage.schema import Counters, Unsigned

HUGE = 512
GIGABYTE = 512 * HUGE
SIZES = {"2M": HUGE, "4M": 2 * HUGE, "32M": 16 * HUGE, "1G": GIGABYTE}

VERDICTS = {
    "obtainable": "obtainable",
    "gigantic": "already a 1 GiB page",
    "hole": "not all memory",
    "unmovable": "unmovable pages",
    "zones": "in two zones",
    "unknown": "unknown pages",
    "movable_zone": "ZONE_MOVABLE, which gives no 1 GiB page",
    "no_room": "no room for its pages elsewhere",
}
# A cell of a picture shows the last of these classes that any of its pages has.
CELLS = {
    " ": "absent",
    ".": "free",
    "m": "movable",
    "h": "hugetlb",
    "?": "unknown",
    "U": "unmovable",
}


@dataclass
class Gigabyte:
    pfn: Unsigned
    verdict: str
    pages: Counters  # by class; a class with no pages is left out
    picture: str

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS or not self.picture or set(self.picture) - set(CELLS):
            raise ValueError("it has an unknown verdict, or a bad picture")
