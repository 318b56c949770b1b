"""A made-up /proc, with the flags that Linux gives each kind of page."""

import numpy as np

from tlbtrap.analysis.scan.series import Series

GIB, HUGE = 1 << 18, 512


def bits(*numbers):
    return sum(1 << number for number in numbers)


FREE, ANON, CACHE, SLAB, TABLE = bits(10), bits(3, 5, 11, 12, 14), bits(3, 5), bits(7), bits(26)
RESERVED, RAW, HEAD, TAIL, HUGETLB = bits(32), 0, bits(15), bits(16), bits(17)


class Memory:
    """So many gigabytes from address 0, all free. ZONE_MOVABLE starts at `movable_from`."""

    def __init__(self, gigabytes, movable_from=None, contiguitas=None):
        self.flags = np.full(gigabytes * GIB, FREE, np.uint64)
        self.ram = [(0, gigabytes * GIB)]
        split = gigabytes * GIB if movable_from is None else movable_from
        self.zones = [("Normal", 0, split), ("Movable", split, gigabytes * GIB)]
        self.contiguitas = contiguitas
        self.available = None

    def compound(self, first, pages, flags=0):
        self.flags[first : first + pages] = TAIL
        self.flags[first] = HEAD | flags

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        (folder / "kpageflags").write_bytes(self.flags.tobytes())
        lines = (f"{a << 12:08x}-{(z << 12) - 1:08x} : System RAM\n" for a, z in self.ram)
        (folder / "iomem").write_text("".join(lines))
        available = (self.flags == FREE).sum() if self.available is None else self.available
        (folder / "meminfo").write_text(f"MemAvailable:   {4 * available} kB\n")
        text = ""
        for name, start, end in self.zones:
            text += f"Node 0, zone {name:>8}\n  pages free     1\n        spanned  {end - start}\n"
            if end > start:
                text += f"              count:    7\n  start_pfn:           {start}\n"
        (folder / "zoneinfo").write_text(text)
        if self.contiguitas:
            (folder / "contiguitas").write_text(self.contiguitas)
        return folder

    def scan(self, folder):
        series = Series({}, self.write(folder / "proc"))
        series.add()
        return series.scan()
