"""A trapped redis saves in the background while it is written to, and the dump is right."""

import random

import pytest

from stress import rdb

pytestmark = pytest.mark.long

KEYS = 8000
VALUE_BYTES = 1000
SERVER = [
    *("redis-server", "--port", "0", "--unixsocket", "/run/redis.sock", "--loglevel", "warning"),
    *("--save", "", "--rdbcompression", "no", "--dir", "/run", "--pidfile", "/run/redis.pid"),
]

# The child sleeps after each key, and is then held, so that it has yet to read most of the
# values that the first half of the changes overwrites. The second half races it.
DRIVER = """
set -e; cd {folder}
redis() {{ redis-cli -e -s /run/redis.sock "$@"; }}
keep_dump() {{
    until redis info persistence | grep -q rdb_bgsave_in_progress:0; do sleep 0.1; done
    redis-check-rdb /run/dump.rdb
    mv /run/dump.rdb $1
}}
until redis ping; do sleep 0.1; done
read server </run/redis.pid
redis --pipe <load
redis config set rdb-key-save-delay 1000
redis bgsave
child=$(cat /proc/$server/task/$server/children); kill -STOP $child
redis --pipe <changes0
kill -CONT $child
redis --pipe <changes1
keep_dump before.rdb
redis config set rdb-key-save-delay 0
redis bgsave
keep_dump after.rdb
"""


def encode(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def write_commands(path, verb, values):
    path.write_bytes(b"".join(encode(verb[0], key, *verb[1:], new) for key, new in values))


@pytest.mark.parametrize(
    "marker, options",
    [
        ("reserved", "--engine=precise"),
        ("absent", "--engine=precise"),
        ("reserved", "--engine=fast --threads=private"),
    ],
)
def test_bgsave_under_writes(machine, marker, options, shared_dir, tmp_path):
    folder = shared_dir / tmp_path.name
    folder.mkdir()
    generator = random.Random(1)
    keys = [b"key:%d" % number for number in range(KEYS)]
    before, after = ({key: generator.randbytes(VALUE_BYTES) for key in keys} for _ in range(2))
    write_commands(folder / "load", [b"SET"], before.items())
    # SETRANGE writes in place, on the pages that the child shares.
    for half in range(2):
        write_commands(folder / f"changes{half}", [b"SETRANGE", b"0"], list(after.items())[half::2])

    machine.use_marker(marker)
    driver = ["--driver", DRIVER.format(folder=folder)]
    outcome = machine.run_trapped(SERVER, [*options.split(), *driver])
    assert outcome.counters["process.children"] == 2
    assert rdb.read_strings(folder / "before.rdb") == before
    assert rdb.read_strings(folder / "after.rdb") == after
