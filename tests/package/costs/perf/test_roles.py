"""Which events stand for cycles, walks and the rest."""

import pytest

from tlbtrap.costs import perf
from tlbtrap.errors import TlbtrapError

from .support import fixture, parse

LOAD, STORE = "dtlb_load_misses", "dtlb_store_misses"
NOT_COUNTED, NOT_SUPPORTED = "<not counted>", "<not supported>"


def quantities(counts, **chosen):
    text = "".join(f"{count};;{name};9;100.00;;\n" for name, count in counts.items())
    return perf.quantities(parse(text), chosen)


def noted(found, words):
    return any(words in note for note in found.notes)


def test_loads_and_stores_are_added():
    found = perf.quantities(parse(fixture("human.txt")))
    assert found.values == {"cycles": 8e9, "walk_cycles": 2e9, "walks": 4e7, "instructions": 4e9}
    assert found.events["walk_cycles"] == f"{LOAD}.walk_active:u + {STORE}.walk_active:u"
    assert "NMI watchdog" in found.missing["branches"]
    assert "not supported" in found.missing["loads"]
    assert noted(found, "speculative") and noted(found, "ran for 40% of the time")


@pytest.mark.parametrize(
    ("counts", "role", "value", "note"),
    [
        ({f"{LOAD}.walk_pending": 9, f"{LOAD}.walk_active": 5}, "walk_cycles", 5, "loads only"),
        ({f"{LOAD}.walk_pending": 9, f"{LOAD}.walk_active": 0}, "walk_cycles", 9, "sums over"),
        ({f"{LOAD}.walk_active": 5, "itlb_misses.walk_active": 3}, "walk_cycles", 5, "loads only"),
        ({f"{LOAD}.walk_active": 5, f"{STORE}.walk_active": NOT_COUNTED}, "walk_cycles", 5, "only"),
        ({f"cpu/{LOAD.upper()}.WALK_DURATION/ppp": 5}, "walk_cycles", 5, "loads only"),
        ({f"{LOAD}.walk_active": 5, "ept.walk_pending": 2}, "walk_cycles", 7, "is added"),
        ({f"{LOAD}.walk_duration": 5, "ept.walk_cycles": 2}, "walk_cycles", 5, "is not added"),
        ({"dTLB-load-misses": 8, "l2_dtlb_misses": 7}, "walks", 7, "speculative"),
        ({"dTLB-load-misses": 8, "dTLB-store-misses": 1}, "walks", 9, "generic event"),
        ({"l2_dtlb_misses:u": 7}, "walks", 7, "other modifiers"),
    ],
)
def test_the_best_events_and_their_caveat(counts, role, value, note):
    found = quantities({"cycles": 100, **counts})
    assert found.values == {"cycles": 100, role: value}
    assert noted(found, note), found.notes


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ({"cycles": 9}, f"record {LOAD}.walk_active"),
        ({"cycles": 9, "r1008": 3, "dcycles": 3}, "--event walk_cycles=NAME"),
        ({"cycles": 9, f"{LOAD}.walk_active": 0}, "is zero"),
        ({"cycles": 9, f"{LOAD}.walk_active": NOT_COUNTED}, "NMI watchdog"),
        ({"cycles": 9, "l2_dtlb_misses": 3}, "AMD"),
        ({"cpu_atom/cycles/": 9}, "E-cores"),
        ({"cycles": 9, f"{LOAD}.walk_active:u": 3}, "differ in PMU or modifiers"),
        ({"cycles:u": 9, f"{LOAD}.walk_active:uG": 3}, "differ in PMU or modifiers"),
        ({"cpu_atom/cycles/": 9, f"cpu_core/{LOAD}.walk_active/": 3}, "differ in PMU"),
    ],
)
def test_why_there_are_no_walk_cycles(counts, cause):
    found = quantities(counts)
    assert "walk_cycles" not in found.values
    assert cause in found.missing["walk_cycles"]


def test_the_cycles_with_the_modifiers_of_the_walks_are_taken():
    found = quantities({"cycles:u": 70, "cycles:k": 30, f"{LOAD}.walk_active:k": 3})
    assert found.values == {"cycles": 30, "walk_cycles": 3}


def test_hybrid_rows_are_never_mixed():
    found = quantities(
        {
            "cpu_atom/cycles/u": 900,
            "cpu_atom/instructions/u": 800,
            "cpu_core/cycles:u/": 100,
            f"cpu_core/{LOAD}.walk_active/u": 5,
        }
    )
    assert found.values == {"cycles": 100, "walk_cycles": 5}
    assert noted(found, "cpu_atom is left out")


@pytest.mark.parametrize("chosen", [{}, {"cycles": ["cycles:G", "cycles:H"]}])
def test_a_guests_cycles_include_its_hypervisors(chosen):
    found = quantities({"cycles:H": 10, "cycles:G": 90, f"{LOAD}.walk_active:G": 5}, **chosen)
    assert found.values == {"cycles": 100, "hypervisor_cycles": 10, "walk_cycles": 5}
    assert found.events["cycles"] == "cycles:G + cycles:H"


def test_host_cycles_alone_are_no_hypervisors():
    found = quantities({"cycles:H": 10, "cycles:G": 0})
    assert found.values == {"cycles": 10}
    assert noted(found, "no guest cycles")


def test_chosen_events():
    counts = {"cycles:u": 100, "dcycles": 5, "r0849:u": 2, "r01": 1, "l2_dtlb_misses:u": 4}
    found = quantities(counts, walk_cycles=["DCycles", "r0849:u"], walks=["no"], loads=["nor"])
    assert found.values == {"cycles": 100, "walk_cycles": 7, "walks": 4}
    assert "no nor" in found.missing["loads"]
    assert quantities(counts, walk_cycles=["r0849"]).values["walk_cycles"] == 2
    assert noted(quantities(counts, walk_cycles=["dcycles"]), "is taken to have the PMU")
    assert "modifiers" in quantities(counts, walk_cycles=["r01"]).missing["walk_cycles"]


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ({"cycles": 0, "instructions": 0, "branches": 0}, "cycles is zero"),
        ({"instructions": NOT_COUNTED}, "NMI watchdog"),
        ({"cycles": NOT_SUPPORTED, "faults": 5}, "not supported"),
        ({"faults": 5}, "no event for cycles"),
    ],
)
def test_nothing_usable(counts, cause):
    with pytest.raises(TlbtrapError, match=f"^perf.txt: .*{cause}"):
        quantities(counts)


ZEN = "ls_l1_d_tlb_miss.tlb_reload_"
BY_SIZE = {f"{ZEN}4k_l2_miss": 0, f"{ZEN}2m_l2_miss": 8}


@pytest.mark.parametrize(
    ("counts", "walks"),
    [
        ({"dTLB-load-misses": 90, "dtlb_walk": 10}, 10),
        ({"dTLB-load-misses": 90, "armv8_pmuv3_0/dtlb_walk/": 10}, 10),
        ({"dTLB-load-misses": 90, "L2D_TLB_REFILL": 12}, 12),
        ({"l1d_tlb_refill": 90, "l2d_tlb_refill_rd": 7, "l2d_tlb_refill_wr": 2}, 9),
        ({"l2d_tlb_refill": 12, "dtlb_walk": 10, "itlb_walk": 2}, 10),
        ({"ls_l1_d_tlb_miss.all": 90, f"{ZEN}4k_l2_miss": 8, f"{ZEN}2m_l2_miss": 2}, 10),
        ({**BY_SIZE, f"{ZEN}coalesced_page_miss": 4, f"{ZEN}4k_l2_hit": 50}, 12),
        ({**BY_SIZE, f"{ZEN}32k_l2_miss": 4, f"{ZEN}1g_l2_miss": 1}, 13),
        ({f"{ZEN}4k_l2_miss": 8, "dTLB-load-misses": 11}, 11),
        ({f"{ZEN}4k_l2_miss": 8, "ls_l1_d_tlb_miss.all_l2_miss": 11}, 11),
        ({"ls_l1_d_tlb_miss_all_l2_miss": 11}, 11),
        ({"ls_tablewalker.dside": 11, "ls_tablewalker.iside": 3}, 11),
        ({f"{side}.walk_completed_{n}": 3 for side in (LOAD, STORE) for n in ("4k", "2m_4m")}, 12),
    ],
)
def test_each_makers_events_for_walks(counts, walks):
    found = quantities({"cycles": 100, **counts})
    assert found.values == {"cycles": 100, "walks": walks}
    assert found.partial("walks") is None


@pytest.mark.parametrize(
    "sign", ["inst_retired", "CPU_CYCLES", "l1d_tlb", "stall_backend", "armv8_pmuv3_0/cycles/"]
)
def test_arms_l1_refills_are_no_walks(sign):
    found = quantities({"cycles": 100, "dTLB-load-misses": 90, sign: 100})
    assert "walks" not in found.values
    assert "dtlb_walk" in found.missing["walks"] and "L1 TLB" in found.missing["walks"]


def test_the_advice_is_for_the_files_cpu():
    found = quantities({"cycles": 100, "ls_l1_d_tlb_miss.all": 90})
    assert "all_l2_miss" in found.missing["walks"] and LOAD not in str(found.missing)


def test_arms_two_types_of_core_are_never_mixed():
    counts = {"armv8_cortex_a76/cycles/": 100, "armv8_cortex_a76/dtlb_walk/": 5}
    found = quantities(counts | {"armv8_cortex_a55/cycles/": 70, "armv8_cortex_a55/ld_spec/": 9})
    assert found.values == {"cycles": 100, "walks": 5}


@pytest.mark.parametrize(
    "spelling",
    [
        "{}_walk_duration:u",
        "{}_walk_duration_u",
        "{}:WALK_DURATION:u",
        "cpu/event=0x8,umask=0x10,name={}_walk_duration/u",
    ],
)
def test_other_tools_spellings(spelling):
    counts = {spelling.format(LOAD): 4, spelling.format(STORE): 1, "inst_retired_any:u": 70}
    found = quantities({"cpu_clk_unhalted_thread:u": 50, **counts})
    assert found.values == {"cycles": 50, "walk_cycles": 5, "instructions": 70}


BOTH_CYCLES = {f"{LOAD}.walk_active": 200, f"{STORE}.walk_active": 2700}
LOAD_CYCLES, LOAD_WALKS = {f"{LOAD}.walk_active": 200}, {f"{LOAD}.walk_completed": 5}


@pytest.mark.parametrize(
    ("counts", "cost", "walks"),
    [
        (BOTH_CYCLES | LOAD_WALKS, 40, 5),
        (BOTH_CYCLES | {"dTLB-load-misses": 5, "dTLB-store-misses": NOT_SUPPORTED}, 40, 5),
        (BOTH_CYCLES | LOAD_WALKS | {f"{STORE}.walk_completed": NOT_COUNTED}, 40, 5),
        (BOTH_CYCLES | LOAD_WALKS | {"dTLB-load-misses": 5, "dTLB-store-misses": 45}, 58, 50),
        (BOTH_CYCLES | LOAD_WALKS | {"mem_inst_retired.stlb_miss_stores": 45}, 58, 50),
        (BOTH_CYCLES | LOAD_WALKS | {"ept.walk_pending": 2900}, 80, 5),
        (LOAD_CYCLES | LOAD_WALKS | {f"{STORE}.walk_completed": 45}, 40, 50),
        (LOAD_CYCLES | LOAD_WALKS, 40, 5),
        ({"dtlb_misses.walk_cycles": 2900} | LOAD_WALKS, None, 5),
        (BOTH_CYCLES | {f"{LOAD}.walk_completed:u": 5}, None, None),
    ],
)
def test_a_walks_cost_is_of_the_same_accesses_above_and_below(counts, cost, walks):
    found = quantities({"cycles": 10_000, **counts})
    assert (found.walk_cost and found.walk_cost.cycles) == pytest.approx(cost)
    assert found.values.get("walks") == walks
    assert found.partial("walks") == ("loads only" if walks == 5 else None)


def test_the_cycles_of_fetches_do_not_go_over_datas_walks():
    cycles = BOTH_CYCLES | {"itlb_misses.walk_active": 900}
    found = quantities(cycles | LOAD_WALKS | {f"{STORE}.walk_completed": 45}, walk_cycles=[*cycles])
    assert (found.values["walk_cycles"], found.walk_cost.cycles) == (3800, 58)


@pytest.mark.parametrize("of_host", ["instructions:H", "instructions"])
def test_a_hosts_events_are_not_its_guests(of_host):
    found = quantities({"cycles:G": 90, "l2_dtlb_misses:G": 5, of_host: 7})
    assert found.values == {"cycles": 90, "walks": 5}


@pytest.mark.parametrize(
    "host", [{"cycles:H": 10, "cycles:uH": 3}, {"cycles:uH": 3, "cycles:kH": 7}]
)
def test_a_hypervisor_runs_in_both_modes(host):
    found = quantities({"cycles:uG": 90, **host})
    assert found.values == {"cycles": 100, "hypervisor_cycles": 10}


@pytest.mark.parametrize("accesses", [[LOAD], [LOAD, STORE]])
def test_the_walks_of_4_kib_pages_alone_are_not_all_walks(accesses):
    counts = {"cycles": 1000, **{f"{kind}.walk_active": 100 for kind in accesses}}
    counts |= {f"{kind}.walk_completed_4k": 1 for kind in accesses}
    found = quantities(counts)
    assert found.walk_cost is None and "leaves out 2 MiB pages" in found.missing["walks"]
    assert quantities(counts, walks=[f"{LOAD}.walk_completed_4k"]).values["walks"] == 1
