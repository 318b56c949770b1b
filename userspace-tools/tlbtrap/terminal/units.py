"""Shares and sizes as the tables and charts show them. Sizes are in pages of 4 KiB."""

PAGE_BYTES = 4096


def format_share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all; and 0% means none."""
    if not whole:
        return "n/a"
    tenths = part * 1000 // whole
    return "<0.1%" if part and not tenths else f"{tenths // 10}.{tenths % 10}%"


def format_size(pages: int) -> str:
    size = pages * PAGE_BYTES
    for unit, shift in (("GiB", 30), ("MiB", 20)):
        if size >> shift:
            return f"{size / (1 << shift):,.1f} {unit}"
    return f"{size >> 10} KiB"


def format_round_size(pages: int) -> str:
    """For a power of two: 2 MiB, and not 2.0 MiB."""
    return format_size(pages).replace(".0", "")
