"""What one trap costs: against a page fault, and as the footprint and the ranges grow."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from speed import guests
from speed.figures import Figure, at_most
from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.lab import mm_costs
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.policies import THP_SWITCH
from tlbtrap.vm import HostOptions, NestedVm

READS = 200_000
SAMPLED_READS = 10_000_000
SMALL, LARGE = "256M", "2560M"

FEW_RANGES, MANY_RANGES = 10, 10_000
# The many ranges have 16 pages each, enough for the range TLB to take them.
RANGES_PAGES = 16 * MANY_RANGES


class Layout(NamedTuple):
    """Each list has one item for each round."""

    costs: list[float]
    counters: dict[str, list[int]]


def against_a_fault() -> Iterator[Figure]:
    for guest, rounds in _both_guests():
        traps, faults = [], []
        for _ in range(rounds):
            traps += _measure(guest, 1, [SMALL])[0].costs
            faults += mm_costs.per_page(guest, 1)["write_fault"]
        yield _figure(guest, "trap / demand-zero fault", 0.24, traps, faults)


def by_footprint() -> Iterator[Figure]:
    for guest, rounds in _both_guests():
        # In order first: scattered frees leave the allocator's lists shuffled.
        for suffix, order in (("", "in order"), (":scattered", "scattered")):
            small, large = _measure(guest, rounds, [SMALL + suffix, LARGE + suffix])
            name = f"trap at 2.5 GiB / 256 MiB, {order}"
            yield _figure(guest, name, 1.3, large.costs, small.costs)


def by_ranges() -> Iterator[Figure]:
    for guest, rounds in _both_guests():
        for shape, where in (("holes", "one VMA"), ("mappings", "a VMA each")):
            specs = [f"{RANGES_PAGES * 4}K:{shape}={n}" for n in (FEW_RANGES, MANY_RANGES)]
            few, many = _measure(guest, rounds, specs)
            _check_ranges(few, FEW_RANGES)
            _check_ranges(many, MANY_RANGES)
            name = f"trap at 10,000 / 10 ranges, {where}"
            yield _figure(guest, name, 2, many.costs, few.costs)


def of_a_burst() -> Iterator[Figure]:
    with guests.boot(counting=True) as guest:
        small, mostly_idle, large = (
            [_burst_cost(guest, layout)] for layout in (SMALL, f"{LARGE}:part=10", LARGE)
        )
        for read, costs in (("256 MiB", mostly_idle), ("all", large)):
            yield _figure(guest, f"burst at 2.5 GiB / 256 MiB, reading {read}", 1.3, costs, small)


def _burst_cost(guest: Runner, layout: str) -> float:
    """All that sampling adds, the gaps' traps included, over the number of bursts."""
    guest.plain(["trap-cost", "--sample", str(SAMPLED_READS), "1", layout])
    values = {key: value for key, [value] in guest.output_values().items()}
    return (values["0.trapped_ns"] - values["0.plain_ns"]) / values["0.sample.bursts"]


def with_every_model() -> Iterator[Figure]:
    layouts = {
        "in order": SMALL,
        "scattered": f"{SMALL}:scattered",
        "one range": f"{SMALL}:holes=1",
        "4,096 ranges": f"{SMALL}:holes=4096",
    }
    with guests.boot() as guest:
        for name, spec in layouts.items():
            three, every = _measure(guest, 5, [spec, f"{spec}@all"])
            if min(every.counters["asap.correct"]) < 0.95 * max(every.counters["tlb.walks"]):
                raise TlbtrapError("ASAP had nothing to prefetch, and so too little to do")
            yield _figure(guest, f"trap, all / three models, {name}", 3, every.costs, three.costs)


def nested_against_native() -> Iterator[Figure]:
    """The guest's own host is the native side, so that both have one emulator and four levels."""
    for thp, pages in (("always", "huge"), ("never", "4 KiB")):
        with guests.boot(host=HostOptions(thp=thp)) as guest:
            assert isinstance(guest.vm, NestedVm) and guest.vm.host_vm
            sides = guest, Runner(guest.vm.host_vm)
            sides[1].call("sh", "-c", f"echo never >{THP_SWITCH}")
            rounds = [[_measure(side, 1, [SMALL])[0].costs[0] for side in sides] for _ in range(5)]
            nested, native = map(list, zip(*rounds, strict=True))
            yield _figure(guest, f"nested / native trap, {pages} host pages", 3, nested, native)


def _both_guests() -> Iterator[tuple[Runner, int]]:
    """Each with the number of rounds that its noise calls for."""
    # The yardstick is a fault that clears its page as on a real CPU, with fast strings.
    cpu = "max" if host.accelerator() == "tcg" else None
    for counting, rounds in ((True, 2), (False, 5)):
        with guests.boot(counting=counting, qemu_cpu=cpu) as guest:
            yield guest, rounds


def _measure(guest: Runner, rounds: int, specs: Sequence[str]) -> list[Layout]:
    guest.plain(["trap-cost", str(READS), str(rounds), *specs])
    values = guest.output_values()
    return [_layout(values, f"{number}.") for number in range(len(specs))]


def _layout(values: dict[str, list[int]], prefix: str) -> Layout:
    own = {key.removeprefix(prefix): v for key, v in values.items() if key.startswith(prefix)}
    # Only walks reach the models, so other traps would make the cost look lower.
    if min(own["tlb.walks"]) < 0.95 * max(own["traps"]):
        raise TlbtrapError(f"only {own['tlb.walks']} of {own['traps']} traps were walks")
    rounds = zip(own["trapped_ns"], own["plain_ns"], own["traps"], strict=True)
    return Layout([(trapped - plain) / traps for trapped, plain, traps in rounds], own)


def _check_ranges(layout: Layout, ranges: int) -> None:
    """The program's code and stack are ranges too, but under 1% of its pages."""
    longest = layout.counters["footprint.largest_mapping_pages"][-1]
    covering = layout.counters["footprint.mappings_99"][-1]
    if covering < 0.99 * ranges or covering > ranges:
        raise TlbtrapError(
            f"wanted {ranges} equal ranges, but {covering} cover 99% of the footprint "
            f"and the longest has {longest} pages"
        )


def _figure(
    guest: Runner, name: str, bound: float, above: list[float], below: list[float]
) -> Figure:
    return Figure(name, at_most(bound), guests.label(guest), above, below, guests.clock_unit(guest))
