"""--try-allocate: asks hugetlb for 1 GiB pages, and gives them back."""

from pathlib import Path

from tlbtrap.analysis.scan import machine
from tlbtrap.analysis.scan.vocabulary import GIGABYTE
from tlbtrap.errors import TlbtrapError

POOL = Path("/sys/kernel/mm/hugepages/hugepages-1048576kB")
# The memory that the trial leaves to the programs that are running.
LEFT_AVAILABLE_PAGES = GIGABYTE // 4


def check() -> None:
    if not POOL.exists():
        raise TlbtrapError("--try-allocate: this kernel or CPU has no hugetlb pages of 1 GiB")


def allocatable_gigabytes() -> int:
    before, gained = _pool_size(), 0
    try:
        while machine.available_pages() >= GIGABYTE + LEFT_AVAILABLE_PAGES:
            _resize_pool(before + gained + 1)
            if _pool_size() <= before + gained:
                break
            gained += 1
    finally:
        _resize_pool(before)
    return gained


def _pool_size() -> int:
    total, surplus = (int((POOL / f"{name}_hugepages").read_text()) for name in ("nr", "surplus"))
    return total - surplus


def _resize_pool(pages: int) -> None:
    (POOL / "nr_hugepages").write_text(str(pages))
