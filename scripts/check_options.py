"""`make check-options`: compile what the series touches, in configurations that no test boots."""

import argparse
import re
import sys

from tlbtrap import cli
from tlbtrap.build import cache, config
from tlbtrap.build.kbuild import Kbuild
from tlbtrap.build.process import Log
from tlbtrap.build.series import KCONFIG_IN_TREE, Series, read_series
from tlbtrap.build.source import find_source
from tlbtrap.build.tree import patched_tree

# Patched, but built only with these settings. IOMMU_SVA has no prompt: a driver selects it.
SVA_OBJECT = "drivers/iommu/iommu-sva.o"
SVA_SETTINGS = "CONFIG_IOMMU_SUPPORT=y\nCONFIG_AMD_IOMMU=y\nCONFIG_IOMMU_SVA=y\n"


def dependencies(kconfig: str) -> dict[str, set[str]]:
    """Each of our options, with the options that it depends on directly."""
    entries = re.findall(r"^config (\w+)\n((?:[\t ].*\n|\n)*)", kconfig, re.MULTILINE)
    return {
        option: set(re.findall(r"\w+", " ".join(re.findall(r"\tdepends on (.*)", body))))
        for option, body in entries
    }


def switched_off(options: set[str], needs: dict[str, set[str]]) -> str:
    """A config fragment that turns off the options, and all that depend on them."""
    while dependents := {option for option in needs if needs[option] & options} - options:
        options = options | dependents
    return "".join(f"CONFIG_{option}=n\n" for option in sorted(options))


def cases(series: Series) -> dict[str, tuple[str, list[str]]]:
    """For each case, its config fragment and its make targets."""
    needs = dependencies(series.overlay[KCONFIG_IN_TREE].decode())
    objects = {f"{path[:-2]}.o" for path in series.patched_paths() if path.endswith(".c")}
    targets = [*sorted(objects - {SVA_OBJECT}), "mm/tlbtrap/"]
    return {
        **{f"no-{option}": (switched_off({option}, needs), targets) for option in needs},
        "all-off": (switched_off(set(needs), needs), targets),
        "IOMMU_SVA": (SVA_SETTINGS, [SVA_OBJECT]),
    }


def main() -> int:
    series = read_series()
    known = cases(series)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="*", help=f"any of: {', '.join(known)} (default: all)")
    chosen = parser.parse_args().case or list(known)
    if unknown := set(chosen) - set(known):
        parser.error(f"unknown case {min(unknown)}; choose from {', '.join(known)}")

    with (
        cache.lock("check-options"),
        patched_tree(find_source(), series) as tree,
        cache.scratch("check-options") as objects,
    ):
        kbuild = Kbuild(tree, objects, Log("check-options"))
        for name in chosen:
            fragment, targets = known[name]
            changes = config.parse(f"{fragment}CONFIG_WERROR=y\n", name)
            kbuild.configure(config.read_settings("default") | changes)
            kbuild.make(f"Compiling case {name}", *targets)
            print(f"{name}: ok", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
