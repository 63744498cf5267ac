"""This module warns of settings that are valid alone, but have no effect beside the others."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from offhook.config.agent import AgentConfig
from offhook.config.source import Location
from offhook.loading.blueprint import Blueprint
from offhook.loading.contributions import Contributions
from offhook.protocol.model import did_you_mean, listed

SettingWarning = tuple[Location, str]

_NEEDS = {"save_conversation": "conversation_id", "hard_stop_prompt": "hard_stop_time"}
_GLOBAL_DATA = re.compile(r"\$\{global_data\.(\w+)")


def check_settings(blueprint: Blueprint, parts: Contributions) -> None:
    config = blueprint.config
    for at, message in (
        *_overridden(config),
        *_incomplete(config),
        *_silent_fillers(config, parts),
        *_misspelt_data(config, parts),
        *_clashing_includes(config, parts),
    ):
        blueprint.source.report(at, message, warning=True)


def _overridden(config: AgentConfig) -> Iterator[SettingWarning]:
    chosen = config.params.wire() if config.params else {}
    if config.greeting and "static_greeting" in chosen | config.extra_params:
        yield ["greeting"], "greeting is never spoken, because static_greeting is set too"
    if config.multilingual and config.languages:
        yield ["languages"], "languages is ignored, because multilingual is set too"
    for name in chosen.keys() & config.extra_params.keys():
        yield ["extra_params", name], f"{name} is under params too, and that one is used"
    for index, verb in enumerate(config.before_ai):
        if "hangup" in verb and not any("label" in later for later in config.before_ai[index:]):
            yield ["before_ai", index], "hangup ends the call before the agent can answer it"


def _incomplete(config: AgentConfig) -> Iterator[SettingWarning]:
    params = config.ai_params
    if config.wait_file_loops and not config.wait_file:
        yield ["wait_file_loops"], "wait_file_loops does nothing without wait_file"
    for name, needed in _NEEDS.items():
        if params.get(name) and not params.get(needed):
            yield ["params", name], f"{name} does nothing without {needed}"
    normalization = str(params.get("enable_text_normalization", "both")).lower()
    if params.get("auto_correct") is True and normalization not in ("off", "false", "none"):
        yield ["params", "auto_correct"], "auto_correct needs enable_text_normalization: off"


def _silent_fillers(config: AgentConfig, parts: Contributions) -> Iterator[SettingWarning]:
    """Find fillers that would never be spoken.

    The platform looks fillers up by the language's code exactly as it is written.
    """
    codes = [code for language in config.languages for code in listed(language.codes)]
    if config.multilingual or not codes or "multi" in codes:
        return
    owners: list[tuple[Location, str, Any]] = [
        *((["fillers", name], name, fillers) for name, fillers in config.fillers.items()),
        *((["skills", tool.skill], name, tool.fillers) for name, tool in parts.tools.items()),
    ]
    for at, name, fillers in owners:
        by_language = fillers if isinstance(fillers, Mapping) else {}
        if by_language and by_language.keys().isdisjoint([*codes, "default", "auto"]):
            yield at, f"the fillers of {name} are never spoken; list them under {codes[0]}"


def _misspelt_data(config: AgentConfig, parts: Contributions) -> Iterator[SettingWarning]:
    """Find keys of `global_data` that look misspelt.

    A tool can set any key during the call, so only a near miss is likely to be a mistake.
    """
    known = [*config.global_data, *parts.global_data]
    for part, text in (("greeting", config.greeting), ("prompt", config.prompt.markdown())):
        for key in _GLOBAL_DATA.findall(text or ""):
            if key not in known and (hint := did_you_mean(key, known)):
                yield [part], f"{part} reads global_data.{key}, which starts out empty{hint}"


def _clashing_includes(config: AgentConfig, parts: Contributions) -> Iterator[SettingWarning]:
    for index, include in enumerate(config.includes):
        for name in parts.tools.keys() & include.functions:
            yield ["includes", index], f'the included "{name}" has the name of one of your tools'
