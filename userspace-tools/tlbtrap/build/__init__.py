"""Builds the kernel, the module and the tools into a cache that is keyed by content."""

from tlbtrap.build.cache import cache_dir
from tlbtrap.build.tools import build_tools

__all__ = ["build_tools", "cache_dir"]
