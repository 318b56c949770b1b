"""Whether the hardware engine's walks are those of a real TLB."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tlbtrap.results.result import Result


def provenance_of_probe(config: Mapping[str, str]) -> dict[str, str]:
    """What the module's config view says of its probe, as a result keeps it."""
    return {"tlb_probe": config["probe"]} if "probe" in config else {}


def is_measured(result: "Result") -> bool:
    if result.configuration.engine != "hardware":
        return False
    if probe := result.provenance.get("tlb_probe"):
        return bool(probe == "passed")
    # A result from before the probe. Shadow paging could pass for a TLB then, and only a
    # guest that was told its host addresses is known to have had nested paging instead.
    return result.configuration.dimensions != 1


def is_in_doubt(result: "Result") -> bool:
    """Its walks are neither modelled nor known to be a real TLB's."""
    return result.configuration.engine == "hardware" and not is_measured(result)
