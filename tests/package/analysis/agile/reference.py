"""docs/models/agile.md, a sentence at a time, with no regard for speed. An interval is 1 s."""

from collections import Counter
from typing import NamedTuple

REASONS = ("write", "fill", "dirty", "fault", "invlpg", "switch", "flush", "read_cr3", "retry")
MODES = ("shadow", "switch_1", "switch_2", "switch_3", "switch_4", "switch_5", "nested")


class Walk(NamedTuple):
    time: float
    va: int
    guest: int  # the level of the guest's leaf
    host: int


def table(root, va, level):
    """Its owner, and the addresses that it maps."""
    size = 4096 * 512**level
    return "kernel" if va >= 2**63 else root, va - va % size, va - va % size + size


def is_nested(one, switched):
    owner, start, end = one
    return any(owner == other and low <= start and end <= high for other, low, high in switched)


def switched_after(run, exits, seconds, returns_all):
    """The tables at which walks turn nested at that time, worked out from the start."""
    switched, written = [], []
    for interval in range(int(seconds - run.start) + 1):
        switched = [] if returns_all else [one for one in written if is_nested(one, switched)]
        written = []
        for one in exits:
            if one.reason == "write" and int(one.time - run.start) == interval:
                written.append(table(one.root, one.va, one.level))
                if written.count(written[-1]) == 2:
                    switched.append(written[-1])
    return switched


def is_cached(root, earlier):
    newest_first = [one.root for one in reversed(earlier) if one.reason == "switch"]
    return root in list(dict.fromkeys(newest_first))[:8]


def agile(run, walks, levels, *, returns_all=False, optimized=True):
    """The mode of each walk, and the exits that are left."""
    left = []
    for index, one in enumerate(run.exits):
        earlier = run.exits[:index]
        if one.reason == "switch":
            avoided = optimized and is_cached(one.root, earlier)
        elif one.reason in ("flush", "read_cr3"):
            avoided = one.reason == "read_cr3"
        elif one.reason == "dirty" and optimized:
            avoided = True
        else:
            switched = switched_after(run, earlier, one.time, returns_all)
            avoided = is_nested(table(one.root, one.va, one.level or 1), switched)
        left += [] if avoided else [one]

    modes = []
    for walk in walks:
        earlier = [one for one in run.exits if one.time < walk.time]
        switched = switched_after(run, earlier, walk.time, returns_all)
        read = [table(run.root, walk.va, level) for level in range(walk.guest, levels + 1)]
        modes.append(MODES[sum(is_nested(one, switched) for one in read)])
    return modes, left


def accesses(walk, mode, levels):
    if mode == "shadow":
        return len(range(min(walk.guest, walk.host), levels + 1))
    host_walk = len(range(walk.host, levels + 1))
    # Only a fully nested walk has to translate the root's address.
    total = host_walk if mode == "nested" else 0
    for height in range(levels + 1 - walk.guest):
        total += 1 + (host_walk if height < MODES.index(mode) else 0)
    return total


def counters(run, walks, levels, exit_cycles, access_cycles):
    def during(interval, events):
        return [one for one in events if int(one.time - run.start) == interval]

    def pays(design, interval):
        saved = sum(
            accesses(walk, "nested", levels) - accesses(walk, "shadow", levels)
            for walk in during(interval, walks)
        )
        return saved * access_cycles > len(during(interval, design[1])) * exit_cycles

    def only_when(design, in_use):
        used = [in_use(interval) for interval in range(int(run.length) + 1)]
        modes = [
            mode if used[int(walk.time - run.start)] else "nested"
            for walk, mode in zip(walks, design[0], strict=True)
        ]
        return modes, [one for one in design[1] if used[int(one.time - run.start)]]

    def count(modes, left):
        reasons = Counter(one.reason for one in left)
        return {
            **{mode: modes.count(mode) for mode in MODES},
            "accesses": sum(accesses(*pair, levels) for pair in zip(walks, modes, strict=True)),
            "exits": len(left),
            **{f"exits_{reason}": reasons[reason] for reason in REASONS},
            "vmm_cycles": len(left) * exit_cycles,
        }

    shadow, best = (["shadow"] * len(walks), run.exits), agile(run, walks, levels)
    designs = {
        "shadow": shadow,
        "agile": best,
        "agile_period": agile(run, walks, levels, returns_all=True),
        "agile_plain": agile(run, walks, levels, optimized=False),
        "agile_late": only_when(best, lambda now: any(pays(best, past) for past in range(now))),
        "shsp": only_when(shadow, lambda now: now > 0 and pays(shadow, now - 1)),
    }
    return {name: count(*design) for name, design in designs.items()}
