"""Trap a real program's TLB misses and feed them to models of MMU hardware."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tlbtrap.api import load

__all__ = ["__version__", "load"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # `load` is imported on first use, so that the commands and set-up do not import pandas.
    if name == "load":
        from tlbtrap.api import load

        return load
    raise AttributeError(f"module 'tlbtrap' has no attribute '{name}'")
