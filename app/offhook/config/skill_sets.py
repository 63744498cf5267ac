"""This module defines the `skill_sets:` and `on_demand:` sections."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from offhook.protocol.model import OneOrMore
from offhook.protocol.prompt import Fillers
from offhook.skill.options import FromEnv, Options
from offhook.skill.playbooks import Refresh, SkillSet
from offhook.skill.service import ServiceConfig

_REPO = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}/(?!\.\.?$)[A-Za-z0-9._-]{1,100}")
_ONE_PLAYBOOK = ("name", "description", "instructions", "content", "resources", "references")
_TEXT = {"name", "content"}
_FOR_ALL_SETS = {"instructions_budget", "tool_name", "reference_tool_name"}
_OPTIONS_OF = {
    "directory": {"reference_extensions", "refresh"},
    "repo": {"name", "description", "path", "ref", "cache_seconds", "github", "skillsmd"},
    "skills": set(),
}


def _repo(repo: str) -> str:
    if not _REPO.fullmatch(repo):
        raise ValueError("should be owner/repo and nothing more, as in acme/support-writing")
    return repo


def _path_in_repo(path: str) -> str:
    if {"", ".", ".."} & set((path := path.strip("/")).split("/")):
        raise ValueError("should be a folder or file in the repository, as in skills/refunds")
    return path


def _refresh(word: Any) -> Any:
    return "automatic" if word in ("auto", "turn") else word


def _by_name(texts: Any) -> Any:
    """Turn a list of `{name, content}` into a mapping."""
    if isinstance(texts, list) and all(isinstance(t, dict) and t.keys() == _TEXT for t in texts):
        return {text["name"]: text["content"] for text in texts}
    return texts


Texts = Annotated[dict[str, str], BeforeValidator(_by_name)]
NonBlankText = Annotated[str, Field(pattern=r"\S")]
ApiAddress = Annotated[str | None, AfterValidator(ServiceConfig.checked_address)]
Extension = Annotated[str, AfterValidator(lambda ending: "." + ending.lower().lstrip("*."))]


class InlinePlaybook(Options):
    """This is a playbook that is written in the YAML."""

    name: NonBlankText = Field(description="What the model loads it by.")
    description: NonBlankText = Field(description="When the model should load it.")
    instructions: NonBlankText = Field(description="What the model gets when it does.")
    resources: Texts = Field({}, description="Texts that follow the instructions.")
    references: Texts = Field({}, description="Texts that the model reads one by one.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        if isinstance(value, dict) and "instructions" not in value:
            return {"instructions" if key == "content" else key: v for key, v in value.items()}
        return value


class GitHubOptions(Options):
    """These options say how to reach GitHub."""

    base_url: ApiAddress = Field(None, description="GitHub's API, if not the usual one.")
    api_key: Annotated[SecretStr | None, FromEnv("GITHUB_TOKEN", required=False)] = Field(
        None, description="For private repositories and a higher rate limit."
    )


class SkillsMdOptions(Options):
    """These options say whether and how to reach SkillsMD."""

    enabled: bool = Field(True, description="Whether to ask SkillsMD when GitHub has nothing.")
    base_url: ApiAddress = Field(None, description="SkillsMD's API, if not the usual one.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"enabled": value} if isinstance(value, bool | str) else value


class SkillSetOptions(Options):
    """A set is a folder of playbooks, a repository with one, or playbooks written in place."""

    priority: int = Field(0, description="Of two playbooks with one name, the higher wins.")

    directory: Path | None = Field(None, description="A folder of <name>/SKILL.md.")
    reference_extensions: OneOrMore[Extension] = Field(
        [".md", ".mdx", ".txt"], description="The kinds of reference file that may be read."
    )
    refresh: Annotated[Refresh, BeforeValidator(_refresh)] = Field(
        "automatic", description="With manual, edits count only once this YAML is saved again."
    )

    repo: Annotated[str, AfterValidator(_repo)] | None = Field(None, description="owner/repo.")
    name: NonBlankText | None = Field(
        None, description="By default that of the path or the repository."
    )
    description: NonBlankText | None = Field(None, description="When the model should load it.")
    path: Annotated[str, AfterValidator(_path_in_repo)] | None = Field(
        None, description="The skill's folder in the repository."
    )
    ref: str | None = Field(None, description="A branch, tag or commit.")
    cache_seconds: float = Field(300, ge=0, description="How long a fetched copy is used.")
    github: GitHubOptions = Field({}, validate_default=True)
    skillsmd: SkillsMdOptions = Field({}, validate_default=True)

    skills: OneOrMore[InlinePlaybook] | None = Field(None, description="Playbooks, in place.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        if isinstance(value, str | Path):
            return {"directory": value}
        if isinstance(value, dict) and (shared := value.keys() & _FOR_ALL_SETS):
            raise ValueError(f'"{min(shared)}" holds for every set, so put it under "on_demand"')
        if isinstance(value, dict) and "repo" in value and "base_url" in value:
            raise ValueError('put "base_url" under "github" or "skillsmd"')
        if isinstance(value, dict) and "name" in value and not value.keys() & _OPTIONS_OF.keys():
            rest = dict(value)
            playbook = {key: rest.pop(key) for key in _ONE_PLAYBOOK if key in rest}
            return rest | {"skills": [playbook]}
        return value

    def asks(self, service: Literal["github", "skillsmd"]) -> bool:
        """Say whether a service is to be asked.

        Beside a server of the operator's own, a public one may have a stranger's namesake.
        """
        return service in self.model_fields_set or not (
            self.github.base_url or self.skillsmd.base_url
        )

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        kinds = self.model_fields_set & _OPTIONS_OF.keys()
        if len(kinds) != 1:
            raise ValueError('give exactly one of "directory", "repo" and "skills"')
        kind = kinds.pop()
        if strays := sorted(self.model_fields_set - _OPTIONS_OF[kind] - {kind, "priority"}):
            raise ValueError(f'"{strays[0]}" does not go with "{kind}"')
        return self


def _or_object(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, SkillSet) else validate(value)


SkillSetEntry = Annotated[SkillSetOptions, WrapValidator(_or_object)]
"""In a config that is written in Python, it may be a `SkillSet` instead."""


class OnDemand(Options):
    """These options say how the model finds and loads playbooks and lazy skills."""

    instructions_budget: int = Field(
        2_560, ge=100, description="The most tokens that their list may take in the prompt."
    )
    tool_name: str = Field("load_skill", description="The name of the tool that loads one.")
    reference_tool_name: str = Field(
        "skill_reference", description="The name of the tool that reads a reference."
    )
    timeout: float | None = Field(None, gt=0, le=110, description="Seconds that a load may take.")
    fillers: Fillers | None = Field(None, description="Phrases spoken during a load.")
