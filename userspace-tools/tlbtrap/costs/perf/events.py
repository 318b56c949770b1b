"""Parses perf's event names, and lists the events that give each quantity."""

import re
from functools import lru_cache
from typing import NamedTuple

ROLES = ("cycles", "walk_cycles", "walks", "instructions", "branches", "loads", "hypervisor_cycles")

PERFORMANCE_CORES = "cpu_core"
EFFICIENCY_CORES = "cpu_atom"
GUEST = "G"
HOST = "H"

# Skylake's walk events leave out the time in EPT walks. Earlier CPUs' events include it.
EPT_PENDING = "ept.walk_pending"
EPT_CYCLES = "ept.walk_cycles"


LOADS, STORES, FETCHES = "loads", "stores", "instruction fetches"
DATA = frozenset((LOADS, STORES))

INTEL, AMD, ARM = "Intel", "AMD", "Arm"


class Recipe(NamedTuple):
    """One way to count a quantity: an event, and its twin for stores where there is one."""

    event: str
    stores: str | None = None
    note: str | None = None
    recorded: bool = True  # False if a file may have the event, but we never ask perf for it
    # For events that count one page size each: the endings of the name, with 4 KiB pages first. "|"
    # separates the endings of a size that CPUs name differently.
    sizes: tuple[str, ...] = ("",)

    @property
    def events(self) -> tuple[str, ...]:
        return (self.event, self.stores) if self.stores else (self.event,)

    def spellings(self, event: str) -> list[list[str]]:
        """Returns, for each page size, the names that one of the recipe's events may have."""
        return [[event + ending for ending in size.split("|")] for size in self.sizes]


def _dtlb(suffix: str, note: str | None = None, *, recorded: bool = True) -> Recipe:
    return Recipe(
        f"dtlb_load_misses.{suffix}", f"dtlb_store_misses.{suffix}", note, recorded=recorded
    )


RETIRED_MISSES = (
    Recipe("mem_inst_retired.stlb_miss_loads", "mem_inst_retired.stlb_miss_stores"),
    Recipe("mem_uops_retired.stlb_miss_loads", "mem_uops_retired.stlb_miss_stores"),
)

_SPECULATIVE = "perf's walks include speculative ones, which traps do not see"
_PENDING = (
    "the event for walk cycles sums over the page walkers, so it overstates the share of time "
    "where walks overlap"
)
_UNIFIED = "Arm's L2 TLB is unified, so its refills may include those of instruction fetches"
GENERIC = Recipe(
    "dTLB-load-misses",
    "dTLB-store-misses",
    "dTLB-load-misses is a generic event: by CPU, it counts walks started, walks completed, "
    "or those of loads and stores together. On Arm it counts refills of the L1 TLB, which are no "
    "walks: record dtlb_walk there",
)
_CYCLES = tuple(
    map(
        Recipe,
        (
            *("cycles", "cpu-cycles", "cpu_cycles", "ls_not_halted_cyc"),
            *(f"cpu_clk_unhalted.{unit}" for unit in ("thread", "thread_p", "core", "core_p")),
        ),
    )
)

# Each role's recipes, best first. Two recipes of one role count the same thing, and are
# never added.
RECIPES: dict[str, tuple[Recipe, ...]] = {
    "cycles": _CYCLES,
    "walk_cycles": (
        _dtlb("walk_active"),
        _dtlb("walk_duration"),
        Recipe("dtlb_load_misses.demand_ld_walk_duration", "dtlb_store_misses.walk_duration"),
        Recipe("dtlb_misses.walk_cycles"),
        _dtlb("walk_cycles"),
        Recipe("page_walks.d_side_cycles"),
        _dtlb("walk_pending", _PENDING, recorded=False),
        Recipe("dtlb_walk_percyc", note=_PENDING, recorded=False),
    ),
    "walks": (
        _dtlb("walk_completed", _SPECULATIVE),
        Recipe(
            "dtlb_load_misses.demand_ld_walk_completed",
            "dtlb_store_misses.walk_completed",
            _SPECULATIVE,
        ),
        Recipe("ls_l1_d_tlb_miss.all_l2_miss", note=_SPECULATIVE),
        Recipe("l2_dtlb_misses", note=_SPECULATIVE),
        Recipe("dtlb_walk", note=_SPECULATIVE),
        Recipe("page_walks.d_side_walks", note=_SPECULATIVE),
        Recipe("dtlb_misses.walk_completed", note=_SPECULATIVE, recorded=False),
        _dtlb("walk_completed_", _SPECULATIVE, recorded=False)._replace(
            sizes=("4k", "2m_4m", "1g|1gb")
        ),
        Recipe(
            "ls_l1_d_tlb_miss.tlb_reload_",
            note=_SPECULATIVE,
            recorded=False,
            sizes=("4k_l2_miss", "2m_l2_miss", "coalesced_page_miss|32k_l2_miss", "1g_l2_miss"),
        ),
        *RETIRED_MISSES,
        _dtlb("miss_causes_a_walk", _SPECULATIVE),
        Recipe("l2d_tlb_refill", note=_UNIFIED),
        Recipe("l2d_tlb_refill_rd", "l2d_tlb_refill_wr", _SPECULATIVE),
        GENERIC,
        Recipe("ls_tablewalker.dside", note=_SPECULATIVE, recorded=False),
    ),
    "instructions": tuple(
        map(
            Recipe,
            (
                *("instructions", "inst_retired.any", "inst_retired.any_p"),
                *("ex_ret_instr", "inst_retired"),
            ),
        )
    ),
    "branches": tuple(
        map(
            Recipe,
            (
                *("branches", "branch-instructions", "br_inst_retired.all_branches"),
                *("ex_ret_brn", "br_retired"),
            ),
        )
    ),
    # dTLB-loads is not listed, because on AMD it counts misses of the first-level TLB.
    "loads": (
        Recipe("mem_inst_retired.all_loads"),
        Recipe("mem_uops_retired.all_loads"),
        Recipe("ls_dispatch.ld_dispatch"),
        Recipe("ld_retired"),
        Recipe("ld_spec"),
        Recipe("L1-dcache-loads"),
    ),
    "hypervisor_cycles": _CYCLES,
}

_KNOWN = {
    name.lower()
    for recipes in RECIPES.values()
    for recipe in recipes
    for event in recipe.events
    for names in recipe.spellings(event)
    for name in names
} | {EPT_PENDING, EPT_CYCLES}
# ocperf and LIKWID write an underscore for the dot in a name, and libpfm writes a colon.
_RESPELLED = {name.replace(".", mark): name for name in _KNOWN if "." in name for mark in "_:"}
# Events that only one maker's CPUs have.
_MAKERS = {
    INTEL: re.compile(r"(dtlb_(load|store)_misses|mem_(inst|uops)_retired|cpu_clk_unhalted)\b.*"),
    AMD: re.compile(r"(ls|bp|ex_ret|de_dis)_\w+(\.\w+)?|l[12]_[di]tlb_misses"),
    ARM: re.compile(
        r"[di]tlb_walk(_percyc)?|l[123][di]_(tlb|cache)(_refill|_wb)?(_rd|_wr)?|cpu_cycles"
        r"|(inst|br|ld|st|op|br_mis_pred)_(retired|spec)|br_(mis_)?pred|(mem|bus)_access(_rd|_wr)?"
        r"|stall_(slot_)?(front|back)end\w*|ll_cache\w*"
    ),
}
_ACCESSES = {
    FETCHES: re.compile("itlb|i_tlb|i_side|iside|^bp_"),
    LOADS: re.compile("(?<!re)load|_rd$"),
    STORES: re.compile("store|_wr$"),
}
ARM_PMU = re.compile(r"armv\d\w*|apple_\w+_pmu")
_FAMILIAR = re.compile(
    r"(task|cpu)-clock|((page|minor|major)-)?faults|context-switches|(cpu-)?migrations"
    r"|(cache|branch|[di]tlb|llc|l1)-[a-z-]+|\w*tlb\w*\.\w+|ept\.\w+|duration_time"
    r"|[di]tlb_walk|l[12][di]_tlb(_\w+)?|l[12]_[di]tlb_misses|[di]tlb_\w*misses_\w+"
)
_RAW_CODE = re.compile(r"r(0x)?[0-9a-f]+|.*=.*")
_MODIFIERS = "[ukhUKIGHpPSDWebR]"
_NAME = re.compile(
    rf"(?:(?P<pmu>[\w.-]+)/(?P<inner>[^/]*?)(?::(?P<inside>{_MODIFIERS}+))?/:?|(?P<plain>.+?))"
    rf"(?:(?(pmu)|:)(?P<after>{_MODIFIERS}[ukhUKIGHpPSDWebR:]{{0,15}}))?(?: \[(?P<tag>[\w.-]+)\])?"
)
_ALIAS = re.compile(r"(?:^|,)name='?([\w.:-]+)")
# ocperf may end an alias with the event's modifiers.
_OCPERF_MODIFIERS = re.compile(r"(.+)_([ukGHp]{1,4})")
_NUMBER = re.compile("[0-9]|<not")
_WORD = re.compile(r"[A-Za-z_][\w.-]{0,128}")
# The figure of a metric has one or two decimals, or a unit such as "cycles / transaction".
_COUNTED = re.compile(rf"(?:[0-9](?<![.,]\d)(?<![.,]\d\d)|>)[\s,;|]+({_WORD.pattern}+)(?! /| per )")
_COMMAND_LINE = re.compile(r"perf(?:\.py)? (?:kvm .{0,64})?stat -")


class Scope(NamedTuple):
    """Where an event counted. A fraction means something only within one scope."""

    pmu: str = ""
    privilege: str = ""  # "u", "k" or "h"; empty for all privilege levels
    side: str = ""  # GUEST, HOST or empty


class Name(NamedTuple):
    event: str  # in lower case and in perf's own spelling, without PMU and modifiers
    scope: Scope
    is_respelled: bool = False

    @property
    def is_familiar(self) -> bool:
        """Whether this is surely an event, and not a word of some program's output."""
        return self.event in _KNOWN or bool(_FAMILIAR.fullmatch(self.event))

    @property
    def hides_scope(self) -> bool:
        """Whether this may be an alias from name=, which perf prints without PMU and modifiers."""
        is_alias = self.is_respelled or not (self.is_familiar or _RAW_CODE.fullmatch(self.event))
        return is_alias and self.scope == Scope()

    @property
    def maker(self) -> str | None:
        """The maker of the CPU that counted this event, if the name tells."""
        if ARM_PMU.fullmatch(self.scope.pmu):
            return ARM
        return next((maker for maker, own in _MAKERS.items() if own.fullmatch(self.event)), None)

    @property
    def accesses(self) -> frozenset[str]:
        """The accesses whose walks this event counts. An alias or raw code is taken as DATA."""
        if self.is_familiar:
            for access, sign in _ACCESSES.items():
                if sign.search(self.event):
                    return frozenset((access,))
        return DATA


def maker_in(cpu: str) -> str | None:
    """Returns AMD, ARM or None, from the name that `tlbtrap counters` gives to a CPU."""
    return AMD if AMD in cpu else ARM if f"({ARM})" in cpu else None


def has_count(text: str) -> bool:
    """Whether a line has a number and an event's name, in whatever layout."""
    if not _NUMBER.search(text) or not any(map(_is_event, _WORD.findall(text))):
        return False
    rest = _WORD.sub(lambda word: "" if _is_event(word[0]) else word[0], text)
    return bool(_NUMBER.search(rest)) and not _COMMAND_LINE.search(text)


def counted_in(text: str) -> list[str]:
    """Returns the events that come straight after a whole number in a line."""
    return list(filter(_is_event, _COUNTED.findall(text)))


@lru_cache(maxsize=4096)
def _is_event(word: str) -> bool:
    """Whether a word names an event. JSON's key "counter-value" stands for an event of any name."""
    return word == "counter-value" or parse_name(word).is_familiar


@lru_cache(maxsize=4096)
def parse_name(printed: str) -> Name:
    parts = _NAME.fullmatch(printed)
    if not parts:
        return Name(printed.lower(), Scope())
    event = parts["plain"] or parts["inner"]
    if (alias := _ALIAS.search(event)) and alias[1].lower() in _RESPELLED:
        event = alias[1]
    pmu = (parts["pmu"] or parts["tag"] or "").lower()
    modifiers = (parts["inside"] or "") + (parts["after"] or "")
    if (ending := _OCPERF_MODIFIERS.fullmatch(event)) and ending[1].lower() in _RESPELLED:
        event, modifiers = ending[1], modifiers + ending[2]
    privilege = "".join(level for level in "uk" if level in modifiers.lower())
    side = "".join(side for side in (GUEST, HOST) if side in modifiers)
    scope = Scope(
        "" if pmu == "cpu" else pmu,
        "" if privilege == "uk" else privilege or "h" * ("h" in modifiers),
        "" if side == GUEST + HOST else side,
    )
    event = event.lower()
    return Name(_RESPELLED.get(event, event), scope, event in _RESPELLED)
