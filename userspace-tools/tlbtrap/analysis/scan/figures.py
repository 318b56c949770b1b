"""Computes the figures of one look at all of memory.

They are the counts of blocks of each size, and a verdict and a picture for each gigabyte.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tlbtrap.analysis.scan.machine import Machine, covered
from tlbtrap.analysis.scan.pages import FIXED, UNMOVABLE, Classes, Page
from tlbtrap.analysis.scan.vocabulary import GIGABYTE, HUGE, SIZES, Gigabyte

MAX_CELLS = 1 << 17

_CELL_OF_CLASS = np.array(list(" .mhh?UUUU"))


@dataclass
class Look:
    figures: dict[str, int]
    gigabytes: list[Gigabyte]


Counts = NDArray[np.int64]  # for each block, the number of pages of each class


def look(machine: Machine) -> Look:
    figures: Counter[str] = Counter()
    gigabytes = []
    whole = max(sum(map(len, machine.ram)) // GIGABYTE, 1)
    cells = min(GIGABYTE // HUGE, 1 << (MAX_CELLS // whole).bit_length() - 1)
    for first, classes in machine.gigabytes():
        counts = _count(classes)
        doubtful = _doubtful(machine, first, classes)
        figures.update(_block_figures(counts, doubtful))
        figures.update(_region_figures(machine, first, classes))
        totals = {page.key: int(count) for page, count in zip(Page, counts.sum(0), strict=True)}
        figures.update({f"pages.{key}": count for key, count in totals.items()})
        present = {key: count for key, count in totals.items() if count}
        verdict = _verdict(machine, first, counts.sum(0), bool(doubtful.any()))
        gigabytes.append(Gigabyte(first, verdict, present, _picture(classes, cells)))
    figures["pages.all"] = len(gigabytes) * GIGABYTE - figures.pop("pages.absent")
    figures["pages.per_cpu"] = machine.per_cpu_pages
    _bound_by_room(figures, gigabytes, machine.available_pages)
    return Look(dict(sorted(figures.items())), gigabytes)


def _count(classes: Classes) -> Counts:
    keys = np.arange(GIGABYTE) // HUGE * len(Page) + classes
    return np.bincount(keys, minlength=GIGABYTE // HUGE * len(Page)).reshape(-1, len(Page))


def _in_kernel_zone(machine: Machine, first: int) -> NDArray[np.bool_]:
    return covered(first, [zone.frames for zone in machine.zones if not zone.is_movable])


def _doubtful(machine: Machine, first: int, classes: Classes) -> NDArray[np.bool_]:
    """Returns, for each 2 MiB block, whether it has an unknown page that may be unmovable."""
    unknown = classes == Page.UNKNOWN
    spills = (
        n for key, n in machine.contiguitas.items() if key.endswith(".unmovable.spilled_pages")
    )
    if not any(spills):
        unknown &= _in_kernel_zone(machine, first)
    doubtful: NDArray[np.bool_] = np.asarray(unknown.reshape(-1, HUGE).any(1))
    return doubtful


def _block_figures(counts: Counts, doubtful: NDArray[np.bool_]) -> dict[str, int]:
    figures: dict[str, int] = {}
    for name, size in SIZES.items():
        blocks = counts.reshape(-1, size // HUGE, len(Page)).sum(1)
        unmovable = blocks[:, UNMOVABLE].any(1)
        blocked = unmovable | doubtful.reshape(-1, size // HUGE).any(1)
        kinds = {
            "all": blocks[:, Page.ABSENT] < size,
            "unmovable": unmovable,
            "unmovable_or_unknown": blocked,
            "free": blocks[:, Page.FREE] == size,
            "compactable": ~blocked & ~blocks[:, [Page.ABSENT, Page.GIGANTIC]].any(1),
        }
        figures |= {f"{name}.{kind}": int(mask.sum()) for kind, mask in kinds.items()}
        if size == HUGE:
            figures["2M.fixed"] = int(blocks[:, FIXED].any(1).sum())
            figures["blocked.free_pages"] = int(blocks[blocked, Page.FREE].sum())
            unknown = blocks[doubtful, Page.UNKNOWN].sum()
            figures["blocked.kernel_pages"] = int(blocks[:, UNMOVABLE].sum() + unknown)
    return figures


def _region_figures(machine: Machine, first: int, classes: Classes) -> dict[str, int]:
    """Returns the size of the unmovable region and its free pages.

    Without ZONE_MOVABLE, all of memory is open to unmovable pages, so there is no region.
    """
    if not any(zone.is_movable for zone in machine.zones):
        return {}
    inside = classes[_in_kernel_zone(machine, first)]
    return {
        "region.pages": int((inside != Page.ABSENT).sum()),
        "region.free_pages": int((inside == Page.FREE).sum()),
    }


def _verdict(machine: Machine, first: int, pages: Counts, is_doubtful: bool) -> str:
    zones = [z for z in machine.zones if first in z.frames and first + GIGABYTE - 1 in z.frames]
    reasons = {
        "gigantic": pages[Page.GIGANTIC],
        "hole": pages[Page.ABSENT],
        "unmovable": pages[UNMOVABLE].any(),
        "zones": not zones,
        "movable_zone": all(z.is_movable for z in zones) and not machine.gigantic_from_movable,
        "unknown": is_doubtful,
    }
    return next((verdict for verdict, applies in reasons.items() if applies), "obtainable")


def _picture(classes: Classes, cells: int) -> str:
    return "".join(_CELL_OF_CLASS[classes.reshape(cells, -1).max(1)])


def _bound_by_room(figures: Counter[str], gigabytes: list[Gigabyte], available: int) -> None:
    """Limit the blocks that could be freed to those whose pages have room elsewhere.

    Compaction makes no new free memory, so it has only the free pages. The allocation of a 1 GiB
    page can also reclaim the page cache, so it has all the available pages.
    """
    for name, size in SIZES.items():
        room = (figures["pages.free"] + figures["pages.per_cpu"]) // size
        figures[f"{name}.after_compaction"] = min(figures[f"{name}.compactable"], room)

    room = max(available, figures["pages.free"]) // GIGABYTE
    candidates = [one for one in gigabytes if one.verdict == "obtainable"]
    for one in sorted(candidates, key=lambda one: -one.pages.get("free", 0))[room:]:
        one.verdict = "no_room"
    verdicts = Counter(one.verdict for one in gigabytes)
    figures["1G.obtainable"] = verdicts["obtainable"]
    figures["1G.obtainable_at_most"] = min(len(candidates) + verdicts["unknown"], room)
