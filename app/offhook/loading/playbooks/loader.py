"""This module has the two tools that load on demand. Any replica can answer them."""

import asyncio
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated
from urllib.parse import unquote

from pydantic import Field

from offhook.config.skill_sets import OnDemand
from offhook.errors import ToolError
from offhook.loading.playbooks.library import LibraryEntry, PlaybookLibrary
from offhook.protocol.prompt import PromptSection, as_markdown
from offhook.protocol.result import SwaigFunctionResult
from offhook.skill.playbooks import Content, call_off_loop
from offhook.skill.skill import Skill
from offhook.skill.tool import Tool

LONGEST_REPLY = 512 * 1024

_MOST_MATCHES = 6
_MOST_REFERENCES = 100

SkillName = Annotated[str, Field(description="The skill's name.")]


class OnDemandLoader(Skill):
    """This skill lists the playbooks and lazy skills, and loads them when the model asks."""

    name = "on_demand"

    def __init__(self, options: OnDemand, library: PlaybookLibrary, *, has_sets: bool) -> None:
        super().__init__(timeout=options.timeout, fillers=options.fillers)
        self._options = options
        self._library = library
        self._has_sets = has_sets

    def tools(self) -> Iterable[Tool]:
        loader, reader = self._options.tool_name, self._options.reference_tool_name
        yield Tool.from_function(self._load, name=loader, max_length=LONGEST_REPLY)
        if self._has_sets:
            yield Tool.from_function(self._reference, name=reader, max_length=LONGEST_REPLY)

    def prompt_sections(self) -> Iterable[PromptSection]:
        if self._library:
            yield self._library.section(self._options.tool_name, self._options.instructions_budget)

    async def _load(self, name: SkillName) -> SwaigFunctionResult:
        """Load one of the available skills: get its instructions, and switch on its tools."""
        entry = self._find(name)
        blocks = [as_markdown(lazy.sections) for lazy in entry.deferred]
        if playbook := entry.playbook:
            instructions, *texts = await _all([playbook.instructions, *playbook.resources.values()])
            blocks = [instructions, *blocks, "## Resources" if texts else ""]
            blocks += (f"### {n}\n\n{t}" for n, t in zip(playbook.resources, texts, strict=True))
            if playbook.references:
                reader = self._options.reference_tool_name
                paths = _listed(playbook.references)
                blocks.append(f"## References\n\nRead these with {reader} when needed: {paths}")
        tools = [tool for lazy in entry.deferred for tool in lazy.tools]
        if tools:
            blocks.append(f"You can now use these tools: {', '.join(tools)}.")
        reply = SwaigFunctionResult("\n\n".join(filter(None, blocks)) or f"{entry.name} is loaded.")
        return reply.toggle_functions(dict.fromkeys(tools, True)) if tools else reply

    async def _reference(
        self, name: SkillName, path: Annotated[str, Field(description="As the skill lists it.")]
    ) -> str:
        """Read one of the reference files that a loaded skill lists."""
        entry = self._find(name)
        references = playbook.references if (playbook := entry.playbook) else {}
        # The path is only ever a key in the index, and never reaches the file system.
        path = path.strip().removeprefix("./")
        for spelling in (path, f"references/{path}", unquote(path.partition("#")[0])):
            if spelling in references:
                return await _text(references[spelling]) or "The file is empty."
        raise ToolError(
            f"{entry.name} has no such reference. It has: {_listed(references) or 'none'}."
        )

    def _find(self, name: str) -> LibraryEntry:
        entry = self._library.get(name := name[:500])
        if entry and (entry.deferred or entry.playbook):
            return entry
        if matches := [m for m in self._library.search(name, _MOST_MATCHES) if m is not entry]:
            advice = "If one of these fits, ask again with its name:"
        elif matches := [m for m in islice(self._library, _MOST_MATCHES) if m is not entry]:
            advice = "Try other key words, or a name. The skills include:"
        else:
            advice = ""
        lines = (f"- {match.line}" for match in matches)
        raise ToolError("\n".join([f"No skill has that name. {advice}".strip(), *lines]))


async def _all(contents: list[Content]) -> list[str]:
    if len(contents) == 1 or not any(map(callable, contents)):
        return [await _text(content) for content in contents]
    return await asyncio.gather(*map(_text, contents))


async def _text(content: Content) -> str:
    text = content if isinstance(content, str) else await call_off_loop(content)
    if not isinstance(text, str):
        raise TypeError(f"{content!r} should give text, but gave a {type(text).__name__}")
    return text.strip()


def _listed(references: Mapping[str, Content]) -> str:
    more = len(references) - _MOST_REFERENCES
    return ", ".join(islice(references, _MOST_REFERENCES)) + (f" and {more} more" * (more > 0))
