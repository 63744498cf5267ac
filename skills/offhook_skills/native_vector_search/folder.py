"""This module finds the documents in a folder."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from offhook import OptionError
from offhook_skills.native_vector_search.reading import KINDS

MOST_FILES = 20_000

# What editors, file managers and saved web pages leave beside the documents.
_LITTER_STARTS = (".", "~$", "__macosx", "__pycache__", "thumbs.db", "desktop.ini")
_LITTER_ENDS = ("~", ".bak", ".tmp", ".swp", ".css", ".js", ".ico", ".woff", ".woff2")


@dataclass(frozen=True)
class File:
    """This names a file, and equals an earlier one only if the file has not changed since."""

    name: str
    version: tuple[int, ...]


@dataclass
class FolderListing:
    """A listing holds the files that can be read, and a warning for each of the others."""

    files: list[File] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def list_folder(folder: Path) -> FolderListing:
    if not folder.is_dir():
        fault = "is a file; name the folder that holds it" if folder.exists() else "does not exist"
        raise OptionError(f"{folder} {fault}", "directory")
    listing = FolderListing()
    _visit(str(folder), "", listing, set())
    return listing


def _visit(path: str, name: str, listing: FolderListing, seen: set[tuple[int, int]]) -> None:
    if len(seen) > MOST_FILES:
        raise OptionError(f"it holds over {MOST_FILES:,} files; name a smaller folder", "directory")
    try:
        found = os.stat(path)
        if (found.st_dev, found.st_ino) in seen:  # Links can lead to one place twice.
            return
        seen.add((found.st_dev, found.st_ino))
        inside = sorted(os.listdir(path)) if stat.S_ISDIR(found.st_mode) else None
    except OSError as error:
        listing.warnings.append(
            f"{name or path}: left out, as it cannot be opened ({error.strerror})"
        )
        return
    if inside is not None:
        for entry in inside:
            if not (
                entry.lower().startswith(_LITTER_STARTS) or entry.lower().endswith(_LITTER_ENDS)
            ):
                _visit(os.path.join(path, entry), os.path.join(name, entry), listing, seen)
    elif stat.S_ISREG(found.st_mode) and os.path.splitext(name)[1].lower() in KINDS:
        version = found.st_ino, found.st_mtime_ns, found.st_ctime_ns, found.st_size
        listing.files.append(File(name, version))
    else:
        listing.warnings.append(
            f"{name}: left out, as this kind of file is not read; "
            "save it as .md, .txt, .html, .csv, .xlsx, .pdf or .docx"
        )
