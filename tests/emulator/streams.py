"""Seeded records for the models, from a small address space that keeps being remapped."""

import random
from collections.abc import Iterator

from .driver import PAGE, Invalidation, Miss, invlpg, walk_in

PAGES = 256
PCS = 12


def _run_around(mapping: list, page: int) -> tuple[int, int]:
    first = end = page
    while first and mapping[first - 1] == mapping[page]:
        first -= 1
    while end < len(mapping) and mapping[end] == mapping[page]:
        end += 1
    return first, end


def remapping_stream(seed: int, length: int = 1500) -> Iterator[Miss | Invalidation]:
    """Some remappings come with a coarse invalidation or none, which leaves stale entries."""
    rng = random.Random(seed)
    mapping = [(0, 1)] * PAGES  # each page's offset and permissions
    favourite = [rng.randrange(PAGES) for _ in range(PCS)]
    for step in range(length):
        if step < 20 or rng.random() < 0.05:
            first = rng.randrange(PAGES)
            end = min(first + rng.choice([1, 3, 8, 20, 50]), PAGES)
            translation = (rng.randrange(-1, 2) << 32, rng.randrange(2))
            mapping[first:end] = [translation] * (end - first)
            if rng.random() < 0.7:
                stride_shift = rng.choice([12, 12, 16])
                yield invlpg(first, end, stride_shift=stride_shift, everything=rng.random() < 0.1)
            continue
        pc = rng.randrange(rng.choice([3, PCS]))
        page = favourite[pc] if rng.random() < 0.6 else rng.randrange(PAGES)
        offset, perms = mapping[page]
        miss = walk_in(*_run_around(mapping, page), page, pc=pc, offset=offset, perms=perms)
        yield miss._replace(va=miss.va + rng.choice([0, PAGE - 1]))


def feed(stream, *models) -> None:
    """Gives each record to each of the emulators and references."""
    for record in stream:
        for model in models:
            if isinstance(record, Miss):
                model.walk(record)
            elif hasattr(model, "invalidate"):
                model.invalidate(record)
