"""Writes the whole series as one mailbox for `git am`, with the overlay as its first patch."""

import difflib

from tlbtrap.build.series import Series

_HEAD = f"""From {"0" * 40} Mon Sep 17 00:00:00 2001
From: tlbtrap <tlbtrap@localhost>
Subject: [PATCH] mm: add the new files of tlbtrap

The patches that follow build them and call them. Only the whole series
compiles with its options on.

""".encode()


def mailbox(series: Series) -> bytes:
    new_files = (_creation(name.encode(), content) for name, content in series.overlay.items())
    return b"".join([_HEAD, *new_files, b"\n", *series.patches.values()])


def _creation(name: bytes, content: bytes) -> bytes:
    lines = content.splitlines(keepends=True)
    diff = b"".join(difflib.diff_bytes(difflib.unified_diff, [], lines, b"/dev/null", b"b/" + name))
    end = b"\n\\ No newline at end of file\n" if lines and not content.endswith(b"\n") else b""
    return b"diff --git a/%s b/%s\nnew file mode 100644\n%s%s" % (name, name, diff, end)
