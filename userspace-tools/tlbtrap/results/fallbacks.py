"""Tells from a paging policy's counters whether a run really got that policy, or fell back."""

from collections.abc import Mapping

from tlbtrap.terminal.units import format_share, format_size

PREFIX = "paging."
# Fewer fallback pages than this get no warning: no policy places the few pages that every program
# has in its stack and its libraries' data.
LEAST_PAGES = 512

# The counters of the reasons to fall back, each with the words that a warning uses for it.
CAUSES = {
    "populate.skipped.pressure": "the node or the cgroup had no room",
    "populate.skipped.interleaved": "the memory is interleaved over nodes",
    "eager.skipped.fragmented": "free memory was fragmented",
    "segment.failed": "no run of frames was long enough",
    "reserve.failed": "no 2 MiB could be reserved",
    "ca.failed.busy": "its target frames were in use",
    "ca.failed.low_memory": "free memory was at its watermark",
    "ca.skipped.no_free_run": "no block was free",
    "ca.skipped.small_vma": "the mappings are small",
    "ca.skipped.interleaved": "the memory is interleaved over nodes",
}
NO_CAUSE = "it does not apply to mappings of that size or kind"
# For each policy that works in the background: the counter of its work, and those of its failures.
PASSES = {
    "ranger": ("ranger.pages_moved", ("ranger.failed", "ranger.unanchored")),
    "promote": ("promote.promotions", ("promote.failed",)),
}


def counters_in(run: Mapping[str, str]) -> dict[str, int]:
    """Returns the paging counters among the lines about the run in tlbtrap-measure's output."""
    return {key.removeprefix(PREFIX): int(n) for key, n in run.items() if key.startswith(PREFIX)}


def describe(policy: str | None, counters: Mapping[str, int]) -> str | None:
    """Returns a warning if the policy mostly fell back, or else None."""
    if policy in PASSES:
        work, failures = PASSES[policy]
        if counters.get(work) or not any(counters.get(key) for key in failures):
            return None
        return f"{policy} paging failed at every try, so the placement is that of default paging"

    placed, left = (counters.get(f"policy.{name}_pages", 0) for name in ("placed", "fallback"))
    if policy in (None, "default") or left <= placed or left < LEAST_PAGES:
        return None
    commonest = max(CAUSES, key=lambda key: counters.get(key, 0))
    cause = CAUSES[commonest] if counters.get(commonest) else NO_CAUSE
    return (
        f"{policy} paging mostly fell back: {format_share(left, placed + left)} of the anonymous "
        f"pages ({format_size(left)}) came from the ordinary allocator, above all because {cause}"
    )
