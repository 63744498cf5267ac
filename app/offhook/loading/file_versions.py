"""Tells whether files have changed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

FileVersions = frozenset[tuple[str, int, int, int]]

PYTHON_FILES = "*.py"
"""As the last part of a path, it stands for the Python files in that folder, at any depth."""


def read_versions(paths: Iterable[Path]) -> FileVersions:
    """A value that changes when any of these files, or any file in these folders, does.

    It follows links, so it sees an editor's replaced file and Kubernetes' swapped symlink.
    """
    marks: list[tuple[str, int, int, int]] = []
    for path in paths:
        if path.name == PYTHON_FILES:
            marks += (mark for mark in _marks(str(path.parent), set()) if mark[0].endswith(".py"))
        else:
            marks += _marks(str(path), set())
    return frozenset(marks)


def _marks(path: str, entered: set[int]) -> Iterator[tuple[str, int, int, int]]:
    with suppress(OSError):
        found = os.stat(path)
        if not S_ISDIR(found.st_mode):
            yield path, found.st_ino, found.st_mtime_ns ^ found.st_ctime_ns << 1, found.st_size
        elif found.st_ino not in entered:
            entered.add(found.st_ino)
            for name in os.listdir(path):
                if not name.startswith((".", "__pycache__")):
                    yield from _marks(os.path.join(path, name), entered)
