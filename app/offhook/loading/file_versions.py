"""This module tells whether files have changed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

FileVersions = frozenset[tuple[str, int, int, int]]

PYTHON_FILES = "*.py"
"""As the last part of a path, it stands for the Python files in that folder, at any depth."""


def read_versions(paths: Iterable[Path]) -> FileVersions:
    """Return a value that changes when any of these files, or any file in these folders, does.

    It follows links, so it sees an editor's replaced file and Kubernetes' swapped symlink.
    """
    return frozenset().union(*map(read_version, paths))


def read_version(path: Path) -> FileVersions:
    if path.name == PYTHON_FILES:
        return frozenset(m for m in _marks(str(path.parent), set()) if m[0].endswith(".py"))
    return frozenset(_marks(str(path), set()))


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
