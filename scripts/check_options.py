"""`make check-options`: build the kernel in configurations that no test boots."""

import re
import sys

from tlbtrap import cli
from tlbtrap.build import cache, config
from tlbtrap.build.kbuild import Kbuild
from tlbtrap.build.process import Log
from tlbtrap.build.series import KCONFIG_IN_TREE, Series, read_series
from tlbtrap.build.source import find_source
from tlbtrap.build.tree import patched_tree

# The series patches this file, but only these settings build it. IOMMU_SVA has no prompt, so a
# driver must select it.
SVA_OBJECT = "drivers/iommu/iommu-sva.o"
SVA_SETTINGS = "CONFIG_IOMMU_SUPPORT=y\nCONFIG_AMD_IOMMU=y\nCONFIG_IOMMU_SVA=y\n"
# Options that are left out to save time: they are a third of a kernel's build, every case builds a
# new kernel, and the series touches none of them.
UNTOUCHED = re.compile(
    r"NET|UNIX|9P|ACPI|PCI|VIRTIO|SERIAL|ZRAM|BPF|PROBE|TRACE|OVERLAY|INOTIFY|SYSVIPC|KVM_INTEL"
)


def dependencies(kconfig: str) -> dict[str, set[str]]:
    """Returns each of our Kconfig options, with the options that it depends on directly."""
    entries = re.findall(r"^config (\w+)\n((?:[\t ].*\n|\n)*)", kconfig, re.MULTILINE)
    return {
        option: set(re.findall(r"\w+", " ".join(re.findall(r"\tdepends on (.*)", body))))
        for option, body in entries
    }


def switched_off(options: set[str], needs: dict[str, set[str]]) -> str:
    """Returns a config fragment that turns off `options` and every option that needs them."""
    while dependents := {option for option in needs if needs[option] & options} - options:
        options = options | dependents
    return "".join(f"CONFIG_{option}=n\n" for option in sorted(options))


def cases(series: Series) -> dict[str, tuple[config.Settings, list[str]]]:
    """Returns each case's settings and make targets, by the case's name."""
    default = config.read_settings("default") | config.parse("CONFIG_WERROR=y", __file__)
    lean = {option: one for option, one in default.items() if not UNTOUCHED.search(option)}
    needs = dependencies(series.overlay[KCONFIG_IN_TREE].decode())
    whole = ["vmlinux", "modules"]
    options = {f"no-{option}": {option} for option in reversed(needs)}
    found = {
        name: (lean | config.parse(switched_off(off, needs), name), whole)
        for name, off in (options | {"all-off": set(needs)}).items()
    }
    return found | {"IOMMU_SVA": (default | config.parse(SVA_SETTINGS, __file__), [SVA_OBJECT])}


def main() -> int:
    series = read_series()
    known = cases(series)
    chosen = cli.choose("case", known, __doc__)

    with (
        cache.lock("check-options"),
        patched_tree(find_source(), series) as tree,
        cache.scratch("check-options") as objects,
    ):
        kbuild = Kbuild(tree, objects, Log("check-options"))
        for name in chosen:
            settings, targets = known[name]
            kbuild.configure(settings)
            kbuild.make(f"Building case {name}", *targets)
            print(f"{name}: ok", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
