"""The OS settings that a run, or a guest's host, can be given."""

PAGING_POLICIES = (
    *("default", "ca", "ca+reserve", "eager", "eager-unaligned"),
    *("reserve", "segment", "ranger", "promote"),
)
THP_MODES = ("always", "madvise", "never")
THP_SWITCH = "/sys/kernel/mm/transparent_hugepage/enabled"
MAX_HOG_PERCENT = 90
DEFAULT_HOG_SEED = 1
DEFAULT_HOG_GRAIN = "coarse"
# What the hog holds, with the switches that tlbtrap-fragment takes for it.
HOG_GRAINS: dict[str, list[str]] = {
    DEFAULT_HOG_GRAIN: [],
    "fine": ["--fine"],
    "kernel": ["--kernel"],
    "kernel-partial": ["--kernel", "--partial"],
}
