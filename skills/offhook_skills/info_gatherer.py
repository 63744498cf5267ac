"""This module holds the skill that collects a caller's details, and checks each one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from offhook import (
    Call,
    OptionError,
    Parameters,
    Peers,
    PromptSection,
    Skill,
    SkillConfig,
    SwaigFunctionResult,
    Tool,
    ToolError,
    is_private_name,
)
from offhook.skill.fields import FieldSpec, Reader, no_repeats


class InfoGatherer(Skill):
    """Collects details from the caller, checks each one, and keeps them for the call."""

    tags = ("data",)

    class Config(SkillConfig):
        """These are the options of `info_gatherer`."""

        fields: Annotated[list[FieldSpec], no_repeats] = Field(
            min_length=1, description="The details to collect."
        )
        purpose: str | None = Field(None, description="Why they are collected, for the prompt.")
        confirmation_message: str = Field(
            "Everything required has been collected.",
            description="What the model is told once every required field is in.",
        )
        store_globally: bool = Field(
            False, description="Copy the details into global data too, for prompts to use."
        )
        state_key: str = Field(
            "gathered_info", min_length=1, description="Where in the call's state they are kept."
        )

    config: Config

    async def setup(self) -> None:
        self._readers: dict[str, Reader] = {}
        self._faults: list[OptionError] = []
        for index, field in enumerate(self.config.fields):
            try:
                self._readers[field.name] = Reader(
                    field, self.agent.region, self.agent.now, self.agent.language
                )
            except ValueError as error:
                self._faults.append(OptionError(f"{field.name}: {error}", "fields", index))

    def check(self, peers: Peers) -> Iterable[OptionError]:
        yield from self._faults
        for other in peers.skills.values():
            if other is self:
                return
            if isinstance(other, InfoGatherer) and other.config.state_key == self.config.state_key:
                for name in sorted(self._readers.keys() & other._readers.keys()):
                    yield OptionError(
                        f'{other.id} also has a field "{name}"; rename one of them, or give'
                        " this skill a state_key of its own",
                        "fields",
                    )

    def tools(self) -> Iterable[Tool]:
        # The values are checked by the handler, so that one bad one does not lose the others.
        arguments = {
            field.name: Annotated[
                Any, WithJsonSchema(reader.schema(_label(field))), Field(default=None)
            ]
            for field in self.config.fields
            if (reader := self._readers.get(field.name))
        }
        return [
            Tool(
                name="save_info",
                description="Save details that the caller has given or corrected."
                " Pass only those; the others are kept.",
                parameters=Parameters.typed(arguments),
                handler=self._save,
                sensitive=[name for name in self._sensitive if name in arguments],
            ),
            Tool(
                name="get_gathered_info",
                description="Get the details saved so far, and what is still needed.",
                handler=self._recall,
            ),
        ]

    def prompt_sections(self) -> Iterable[PromptSection]:
        how = (
            f"Ask for these one at a time. Call {self.tool_name('save_info')} as soon as the caller"
            " gives or corrects one, and never make one up. Read back email addresses, phone"
            " numbers and dates as they were saved."
        )
        bullets = [
            f"{field.name}: {_label(field)} ({'required' if field.required else 'optional'})"
            for field in self.config.fields
        ]
        title = f"Details to collect: {self.id}" if self.config.prefix else "Details to collect"
        body = " ".join(filter(None, [self.config.purpose, how]))
        return [PromptSection(title=title, body=body, bullets=bullets)]

    def hints(self) -> Iterable[str]:
        specs = (field.items or field for field in self.config.fields)
        choices = (choice for spec in specs for choice in spec.allowed or ())
        return [choice.replace("_", " ") for choice in choices if not choice.isdigit()]

    def prerequisites(self) -> Mapping[str, Callable[[Any], str | None]]:
        return {self.config.state_key: self._lacking}

    async def _save(self, arguments: dict[str, Any], call: Call) -> SwaigFunctionResult:
        values, refusals = {}, []
        for name, given in arguments.items():
            if self._readers[name].is_missing(given):
                continue
            try:
                values[name] = self._readers[name].read(given)
            except ValueError as error:
                refusals.append(f"Not saved: {name} {error}.")
        for name in values.keys() & self._sensitive:
            call.keep_private(values[name], self._readers[name].say(values[name]), name=name)
        key = self.config.state_key
        details = {**_details_in(call.state.get(key)), **values}
        for name in arguments.keys() & details.keys() - values.keys():
            if not self._readers[name].is_missing(arguments[name]):
                refusals.append(
                    f"The earlier {self._listed({name: details[name]})} is still saved."
                )
        if not values:
            refusal = " ".join(refusals) or "Nothing was saved, because no detail was given."
            raise ToolError(f"{refusal} {self._still_needed(details)}".strip())
        call.state[key] = details
        needed = self._still_needed(details)
        ending = needed or ("" if refusals else self.config.confirmation_message)
        reply = " ".join([f"Saved {self._listed(values)}.", *refusals, ending]).strip()
        result = SwaigFunctionResult(reply)
        return result.set_global_data({key: details}) if self.config.store_globally else result

    async def _recall(self, _: dict[str, Any], call: Call) -> str:
        details = _details_in(call.state.get(self.config.state_key))
        ours = {name: details[name] for name in self._readers if name in details}
        so_far = f"Saved so far: {self._listed(ours)}." if ours else "Nothing has been saved yet."
        return f"{so_far} {self._still_needed(ours) or 'Nothing more is required.'}"

    @property
    def _sensitive(self) -> set[str]:
        return {f.name for f in self.config.fields if f.sensitive or is_private_name(f.name)}

    def _listed(self, values: Mapping[str, Any]) -> str:
        return "; ".join(f"{name}: {self._readers[name].say(values[name])}" for name in values)

    def _still_needed(self, details: Mapping[str, Any]) -> str:
        needed = [
            f"{field.name} ({_label(field)})"
            for field in self.config.fields
            if field.required and details.get(field.name) in (None, "", [])
        ]
        return f"Still needed: {', '.join(needed)}." if needed else ""

    def _lacking(self, details: Any) -> str | None:
        needed = self._still_needed(_details_in(details))
        return f"{needed} Ask, then call {self.tool_name('save_info')}." if needed else None


def _details_in(saved: object) -> Mapping[str, Any]:
    """Return the saved details. Another tool starts over by saving anything else in their place."""
    return saved if isinstance(saved, Mapping) else {}


def _label(field: FieldSpec) -> str:
    return field.description or field.name.replace("_", " ")
