"""This module reads files into passages, in a process of its own when that would take long.

The parsers are Python. In a thread they would hold the interpreter's lock, and slow every call.
"""

import logging
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from offhook.skill.sheets import SHEET_SUFFIXES, SheetError, decode_text, read_grids
from offhook_skills.native_vector_search.formats.blocks import Content, Unreadable
from offhook_skills.native_vector_search.passages import ParsedDocument, to_document

TEXT_KINDS = {".md", ".markdown", ".txt", ".text", ".html", ".htm", ".csv", ".tsv"}
EXTRA_KINDS = {".pdf", ".docx"}
KINDS = TEXT_KINDS | EXTRA_KINDS | SHEET_SUFFIXES
LARGEST_TEXT_MB = 20
LARGEST_EXTRA_MB = 100
SECONDS_PER_FILE = 60
MOST_MEMORY_GB = 2

_QUICK_BYTES = 32_000


def read_files(paths: list[Path], language: str) -> Iterator[ParsedDocument]:
    """Give one document for each path, in order."""
    if all(path.suffix.lower() in TEXT_KINDS for path in paths) and _are_small(paths):
        yield from (read_file(path, language) for path in paths)
        return
    waiting = paths[::-1]
    while waiting:
        # -P keeps the operator's own files, in the working folder, from shadowing a library.
        command = [sys.executable, "-P", "-m", __name__, language]
        try:
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)  # noqa: S603
        except PermissionError:  # Scenario tests, and some hosts, let no program be started.
            yield from (read_file(path, language) for path in reversed(waiting))
            return
        with child:
            assert child.stdin and child.stdout
            try:
                while waiting:
                    child.stdin.write(os.fsencode(waiting.pop()).hex().encode() + b"\n")
                    child.stdin.flush()
                    if not (answer := child.stdout.readline()).endswith(b"\n"):
                        yield _left_out(_why_it_ended(child.wait()))
                        break
                    yield msgspec.json.decode(answer, type=ParsedDocument)
            finally:
                child.kill()


def read_file(path: Path, language: str) -> ParsedDocument:
    """Read one file. If it cannot be read, the document has only a warning that says why."""
    try:
        document = to_document(_parse(path, language))
    except SheetError as error:
        return ParsedDocument(warnings=[f"left out. {error}"])
    except Unreadable as error:
        return _left_out(str(error))
    except RecursionError:
        return _left_out("its parts are nested hundreds deep, as when tags are left open")
    except MemoryError:
        return _left_out(f"reading it took over {MOST_MEMORY_GB} GB of memory; split it")
    except OSError as error:
        return _left_out(f"it cannot be opened ({error.strerror or error})")
    except Exception as error:
        return _left_out(f"it seems damaged ({str(error)[:100] or repr(error)}); save it again")
    return document if document.passages or document.warnings else _left_out("it has no text")


def _parse(path: Path, language: str) -> Content:
    kind = path.suffix.lower()
    limit = LARGEST_EXTRA_MB if kind in EXTRA_KINDS else LARGEST_TEXT_MB
    if not (size := path.stat().st_size):
        raise Unreadable("it has no text")
    if size > limit * 2**20:
        raise Unreadable(f"it is over {limit} MB; split it")
    if kind == ".pdf":
        from offhook_skills.native_vector_search.formats.pdf import read_pdf

        return read_pdf(path)
    if kind == ".docx":
        from offhook_skills.native_vector_search.formats.word import read_word

        return read_word(path)
    from offhook_skills.native_vector_search.formats import markdown, plain, sheet, web_page

    if kind in SHEET_SUFFIXES:
        return sheet.read_sheets(read_grids(path, language=language))
    text = _decode(path.read_bytes(), language)
    if kind in (".md", ".markdown"):
        return markdown.read_markdown(text)
    if kind in (".html", ".htm") or text.lstrip()[:14].lower() == "<!doctype html":
        return web_page.read_html(text)
    return Content(plain.text_blocks(text))


def _decode(data: bytes, language: str) -> str:
    text = decode_text(data, language)
    if "\0" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise Unreadable("it is not plain text; save it again as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _are_small(paths: list[Path]) -> bool:
    try:
        return len(paths) < 50 and sum(path.stat().st_size for path in paths) < _QUICK_BYTES
    except OSError:
        return False


def _why_it_ended(status: int) -> str:
    if status == -signal.SIGPROF:
        return f"reading it took over {SECONDS_PER_FILE} seconds; split it"
    return f"its reader stopped with status {status}; save it again"


def _left_out(reason: str) -> ParsedDocument:
    return ParsedDocument(warnings=[f"left out, as {reason}"])


def _serve(language: str) -> None:
    os.nice(10)
    with suppress(ValueError):  # The host's own limit may be lower.
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_GB * 2**30,) * 2)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    logging.disable()
    for line in sys.stdin:
        signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_FILE)  # Its signal ends the process.
        document = read_file(Path(os.fsdecode(bytes.fromhex(line))), language)
        sys.stdout.buffer.write(msgspec.json.encode(document) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
