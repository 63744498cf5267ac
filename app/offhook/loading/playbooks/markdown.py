"""This module reads a `SKILL.md` as people write it, which is often not quite YAML."""

import re
import textwrap
from dataclasses import dataclass

from offhook.config.yaml import YamlError, parse

LARGEST_FILE = 256 * 1024
TOO_LARGE = f"the file is over the limit of {LARGEST_FILE // 1024} KiB"

_FENCE = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:(?!//)""", re.MULTILINE)
_COMMENT = re.compile(r"^#.*|(?<=\s)#[ \t].*", re.MULTILINE)
# `[Beta] Handles refunds` and `"Quoted" words` begin like YAML and go on as prose.
_PROSE = re.compile(r"""(?:\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*')\s*[^\s#]""")
_WANTED = ("name", "description", "disable-model-invocation")


class UnreadablePlaybook(ValueError):
    """This means that a playbook's file cannot be used.

    `line` is 0 if the fault is not on one line.
    """

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class SkillFile:
    """This is what Offhook uses of a `SKILL.md`."""

    name: str
    description: str
    for_people_only: bool
    body: str


def as_text(content: bytes) -> str:
    if len(content) > LARGEST_FILE:
        raise UnreadablePlaybook(TOO_LARGE)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnreadablePlaybook("this is not UTF-8; save the file as UTF-8 text", line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_skill_file(content: bytes) -> SkillFile:
    """Read a SKILL.md, or raise `UnreadablePlaybook`.

    Keys that Offhook has no use for cannot spoil a file.
    """
    text = as_text(content)
    start = len(text) - len(text.lstrip())
    if not (opening := _FENCE.match(text, start)):
        raise UnreadablePlaybook('the file should start with "---", a name and a description', 1)
    first_line = text.count("\n", 0, start) + 1
    if not (closing := _FENCE.search(text, opening.end())):
        raise UnreadablePlaybook(
            'the frontmatter that starts here needs a closing "---"', first_line
        )
    values = _read_frontmatter(textwrap.dedent(text[opening.end() : closing.start()]), first_line)
    name, description, manual = (values.get(key, "") for key in _WANTED)
    return SkillFile(
        name, description, manual.lower() in ("true", "yes", "on"), text[closing.end() :].strip()
    )


def _read_frontmatter(text: str, line: int) -> dict[str, str]:
    before, *pieces = _KEY.split(text)
    line += before.count("\n")
    values: dict[str, str] = {}
    for key, written in zip(map(str.lower, pieces[::2]), pieces[1::2], strict=True):
        if key in values:
            raise UnreadablePlaybook(f'"{key}" is repeated', line)
        if key in _WANTED:
            values[key] = " ".join(_read_value(key, written, line).split())
        line += written.count("\n")
    return values


def _read_value(key: str, written: str, line: int) -> str:
    plain = _COMMENT.sub("", written).strip()
    if not plain.startswith(tuple("|>\"'[{")):
        return "" if plain in ("~", "null") else plain
    try:
        value = parse(f"{key}: {written}".encode()).data()
    except YamlError as error:
        if _PROSE.match(plain):
            return plain
        raise UnreadablePlaybook(f"{key}: {error}", line) from None
    if isinstance(value, dict) and isinstance(value[key], str):
        return str(value[key])
    raise UnreadablePlaybook(f"{key}: should be text; put it in quotes", line)
