"""The virtualized direct segments as docs/models/direct.md and segment.md state them."""

from collections import Counter

from ..driver import HOST_FLUSH, HostPage, Invalidation, Miss

CLASSES = {(1, 1): "both", (0, 1): "vmm_only", (1, 0): "guest_only", (0, 0): "neither"}


class Segment:
    def __init__(self):
        self.span, self.offset = range(0), None

    def follow(self, address: int, offset: int, offered: tuple[int, int]) -> bool:
        if address in self.span and offset != self.offset:
            self.span = range(0)
        if len(range(*offered)) > len(self.span):
            self.span, self.offset = range(*offered), offset
        return address in self.span

    def cut(self, start: int, end: int) -> None:
        if start < end:
            below = range(self.span.start, min(start, self.span.stop))
            self.span = max(below, range(max(end, self.span.start), self.span.stop), key=len)


class Direct:
    def __init__(self, levels="real"):
        self.top = 5 if levels == "real" else 4
        self.guest, self.vmm = Segment(), Segment()
        self.counters = Counter()

    def walk(self, miss: Miss) -> None:
        nested, gpa = miss.nested, miss.nested.guest_pa
        in_guest = self.guest.follow(miss.va, gpa - miss.va, nested.guest_range)
        in_vmm = self.vmm.follow(gpa, nested.data.pa - gpa, nested.host_range)

        def host_walk(page: HostPage) -> int:
            return sum(map(bool, page.entries[: self.top]))

        steps = [s for s in zip(miss.entries[: self.top], nested.tables, strict=False) if s[0]]
        translated = [*steps, (gpa, nested.data)]
        full = len(steps) + sum(host_walk(page) for _, page in translated)
        vmm = full - sum(host_walk(page) for at, page in translated if at in self.vmm.span)
        data = host_walk(nested.data)
        self.counters += {
            CLASSES[in_guest, in_vmm]: 1,
            "accesses_nested": full,
            "accesses_vmm": vmm,
            "accesses_guest": data if in_guest else full,
            "accesses_dual": (0 if in_vmm else data) if in_guest else vmm,
        }

    def invalidate(self, inval: Invalidation) -> None:
        self.guest.cut(inval.start, inval.end)
        if inval == HOST_FLUSH:
            self.vmm = Segment()
