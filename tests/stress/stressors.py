"""stress-ng's stressors of the classes `vm` and `memory`: how each is run, or why it is not.

Each has a number of operations, so that a slow machine does the same work as a fast one, and
then its own options. Those of a group run side by side, as stress-ng takes seconds to start.
"""

GROUPS = {
    "verifying": {
        "bigheap": "100",
        "malloc": "1000 pthreads=2 touch",
        "mincore": "20",
        "mmap": "1 bytes=1M mprotect",
        "mremap": "1 bytes=1M",
        "msync": "100 bytes=1M",
        "pagemove": "1 bytes=1M",
        "pageswap": "100",
        "shm": "2 bytes=1M objs=4",
        "userfaultfd": "200",
        "vm": "1000 bytes=1M",
        "vm-rw": "4 bytes=1M",
    },
    "mappings": {
        "brk": "2000",
        "madvise": "1",
        "memfd": "1 bytes=2M fds=32",
        "mlock": "1",
        "mmapaddr": "100",
        "mmapfixed": "1",
        "mmaphuge": "1 mmaps=16",
        "mmapmany": "500",
        "mprotect": "1000",
        "msyncmany": "1",
        "munmap": "1000",
        "numa": "1",
        "physpage": "1",
        "remap": "1",
        "shm-sysv": "2 bytes=1M segs=4",
        "vm-addr": "1",
        "vm-splice": "100",
    },
    "processes": {
        "bad-altstack": "10",
        "context": "50",
        "env": "10",
        "membarrier": "10",
        "pipe": "300",
        "rmap": "20",
        "stack": "5",
        "stackmmap": "5",
        "tlb-shootdown": "5",
        "vm-segv": "3",
    },
    # Trapped or not, these go on after their last operation, until a timeout.
    "endless": {
        "mcontend": "10",
        "pipeherd": "5000",
    },
    "large": {
        "dev-shm": "1",
        "memthrash": "1 method=swap",
        "mmapfork": "1",
        "tmpfs": "1",
    },
    "data": {
        "atomic": "10",
        "bsearch": "2",
        "full": "200",
        "heapsort": "1 size=16384",
        "hsearch": "10",
        "judy": "1 size=16384",
        "list": "1",
        "lockbus": "1000",
        "lsearch": "1 size=1024",
        "matrix": "30",
        "matrix-3d": "1 size=64",
        "memcpy": "1",
        "memrate": "1 bytes=1M",
        "mergesort": "1 size=16384",
        "misaligned": "1",
        "null": "200",
        "prefetch": "1 l3-size=1M",
        "qsort": "1 size=16384",
        "radixsort": "1 size=16384",
        "randlist": "1 items=2000",
        "shellsort": "1 size=16384",
        "skiplist": "100",
        "sparsematrix": "1",
        "str": "1000",
        "stream": "1 l3-size=1M",
        "tree": "1 size=4096",
        "tsearch": "1 size=4096",
        "wcs": "1000",
        "zero": "200",
        "zlib": "2",
    },
}

LEFT_OUT = {
    "mlockmany": "stress-ng disables it, as it may hang the machine",
    "oom-pipe": "stress-ng disables it, as it may hang the machine",
    "resources": "sends SIGALRM to processes that are not its own",
    "swap": "needs a file system that can hold a swap file",
    "watchdog": "needs a watchdog device",
}


def arguments(group):
    words = ["--timeout=20"] if group == "endless" else []
    for name, text in GROUPS[group].items():
        operations, *options = text.split()
        words += [f"--{name}=1", *(f"--{name}-{word}" for word in [f"ops={operations}", *options])]
    return words
