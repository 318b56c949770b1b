"""Decides whether the hardware engine's walks are those of a real TLB."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tlbtrap.results.result import Result


def provenance_of_probe(config: Mapping[str, str]) -> dict[str, str]:
    """Returns the outcome of the module's TLB probe, from its config view, as provenance."""
    return {"tlb_probe": config["probe"]} if "probe" in config else {}


def is_measured(result: "Result") -> bool:
    if result.configuration.engine != "hardware":
        return False
    if probe := result.provenance.get("tlb_probe"):
        return bool(probe == "passed")
    # Older results have no probe, and shadow paging could pass for a TLB in them. A guest's result
    # is trusted only if the guest was told its host addresses, which implies nested paging.
    return result.configuration.dimensions != 1


def is_in_doubt(result: "Result") -> bool:
    """Whether the result's walks are neither modelled nor known to be a real TLB's."""
    return result.configuration.engine == "hardware" and not is_measured(result)
