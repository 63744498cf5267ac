"""This module is `offhook documents`, which shows an agent's documents as they were read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Protocol, runtime_checkable

import typer

from offhook.cli.common import ConfigArgument, fail, find_agent, load_settings, run
from offhook.phrases import counted

SkillOption = Annotated[
    str | None, typer.Option("--skill", help="Show only the skill with this name.")
]


class Speakable(Protocol):
    """This is a piece of a document, in the words that the model is given."""

    def spoken(self) -> str: ...


@runtime_checkable
class HoldsDocuments(Protocol):
    """This is a skill that answers from documents, such as `native_vector_search`."""

    is_in_prompt: bool

    @property
    def passages(self) -> Sequence[Speakable]: ...


def documents(config: ConfigArgument = None, skill: SkillOption = None) -> None:
    """Print exactly what the agent will know from its documents."""
    path = find_agent(config)
    load_settings(path)
    run(_print_documents(path, skill))


async def _print_documents(path: Path, wanted: str | None) -> None:
    from offhook import Harness

    async with Harness(config=path) as harness:
        skills = harness.agent.skills
        holders = {name: one for name, one in skills.items() if isinstance(one, HoldsDocuments)}
        if not holders:
            fail(f"{path} has no documents. Add a native_vector_search skill.")
        if wanted and wanted not in holders:
            fail(f'No skill "{wanted}" has documents. These do: {", ".join(holders)}.')
        for name in [wanted] if wanted else holders:
            passages = holders[name].passages
            count = counted(len(passages), "passage")
            where = "in the prompt" if holders[name].is_in_prompt else "found by searching"
            typer.echo(f"# {name}: {count}, {where}\n")
            for passage in passages:
                typer.echo(f"{passage.spoken()}\n")
        for warning in harness.agent.warnings:
            typer.echo(warning, err=True)
