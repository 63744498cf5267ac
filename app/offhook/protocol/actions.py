"""This module builds the actions of a SWAIG reply, each in the form that every source accepts."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from offhook.protocol.model import listed

LONGEST_HOLD = 900

Milliseconds = Annotated[int, Field(gt=0)]
Proportion = Annotated[float, Field(ge=0, le=1)]
Penalty = Annotated[float, Field(ge=-2, le=2)]


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


class Actions:
    """This is a list of actions. Each method adds one, and returns the list for chaining."""

    __slots__ = ("actions", "post_process")

    def __init__(self) -> None:
        self.actions: list[dict[str, Any]] = []
        self.post_process = False

    def add_action(self, name: str, value: Any) -> Self:
        """Add any action as it is."""
        self.actions.append({name: value})
        return self

    def after_speaking(self, wait: bool = True) -> Self:
        """Delay all the actions until the agent has spoken once more."""
        self.post_process = wait
        return self

    def say(self, text: str) -> Self:
        """Speak the text word for word."""
        return self.add_action("say", text)

    def hangup(self) -> Self:
        """End the call, once the agent has spoken."""
        return self.after_speaking().add_action("hangup", True)

    def stop(self) -> Self:
        """End the AI. The verbs after it then run."""
        return self.add_action("stop", True)

    def hold(self, timeout: int = 300) -> Self:
        """Put the caller on hold for up to 900 seconds, once the agent has spoken."""
        if not 0 <= timeout <= LONGEST_HOLD:  # The platform would quietly make it 300.
            raise ValueError(f"a hold lasts from 0 to {LONGEST_HOLD} seconds")
        return self.after_speaking().add_action("hold", timeout)

    def set_global_data(self, data: Mapping[str, Any]) -> Self:
        """Merge top-level keys into the call's global data."""
        return self.add_action("set_global_data", dict(data))

    def unset_global_data(self, keys: str | Sequence[str]) -> Self:
        """Remove keys from the call's global data."""
        return self._each("unset_global_data", keys)

    def set_meta_data(self, data: Mapping[str, Any]) -> Self:
        """Merge top-level keys into the store that the agent's functions share."""
        return self.add_action("set_meta_data", dict(data))

    def unset_meta_data(self, keys: str | Sequence[str]) -> Self:
        """Remove keys from the store that the agent's functions share."""
        return self._each("unset_meta_data", keys)

    def toggle_functions(self, active: Mapping[str, bool]) -> Self:
        """Show or hide tools, by name."""
        toggles = [{"function": name, "active": on} for name, on in active.items()]
        return self.add_action("toggle_functions", toggles)

    def playback_bg(self, file: str, *, wait: bool = False) -> Self:
        """Play an audio URL in the background, in place of any that is playing."""
        return self.add_action("playback_bg", {"file": file, "wait": wait})

    def stop_playback_bg(self) -> Self:
        """Stop the background audio."""
        return self.add_action("stop_playback_bg", True)

    def user_input(self, text: str) -> Self:
        """Queue text as if the caller had said it."""
        return self.add_action("user_input", text)

    def change_step(self, name: str) -> Self:
        """Move to a step of the current context, or to `next`."""
        return self.add_action("change_step", name)

    def change_context(self, name: str) -> Self:
        """Enter a declared context."""
        return self.add_action("change_context", name)

    def context_switch(
        self, system_prompt: str, *, user_prompt: str | None = None, consolidate: bool | None = None
    ) -> Self:
        """Replace the prompt. `consolidate` summarises the history first."""
        switch = {
            "system_prompt": system_prompt,
            "user_prompt": user_prompt,
            "consolidate": consolidate,
        }
        return self.add_action("context_switch", without_none(switch))

    def transfer_script(self, dest: str, *, summarize: bool = False) -> Self:
        """Leave the AI for a section of the document or a SWML URL."""
        return self.after_speaking().add_action("transfer", {"dest": dest, "summarize": summarize})

    def wait_for_user(self, wait: bool | int | Literal["answer_first"] = True) -> Self:
        """Have the agent wait for the caller to speak."""
        return self.add_action("wait_for_user", wait)

    def end_of_speech_timeout(self, milliseconds: Milliseconds) -> Self:
        """Set how much silence ends the caller's turn."""
        return self.add_action("end_of_speech_timeout", milliseconds)

    def speech_event_timeout(self, milliseconds: Milliseconds) -> Self:
        """Set how long to wait for a speech event."""
        return self.add_action("speech_event_timeout", milliseconds)

    def add_dynamic_hints(self, hints: Sequence[str | Mapping[str, Any]]) -> Self:
        """Add words for speech recognition."""
        return self.add_action("add_dynamic_hints", listed(hints))

    def clear_dynamic_hints(self) -> Self:
        """Remove the words that `add_dynamic_hints` added."""
        return self.add_action("clear_dynamic_hints", {})

    def settings(
        self,
        *,
        temperature: Annotated[float, Field(ge=0, le=2)] | None = None,
        top_p: Proportion | None = None,
        max_tokens: int | None = None,
        presence_penalty: Penalty | None = None,
        frequency_penalty: Penalty | None = None,
        confidence: Proportion | None = None,
    ) -> Self:
        """Change the model's settings."""
        settings = {
            "temperature": temperature,
            "top-p": top_p,
            "max-tokens": max_tokens,
            "presence-penalty": presence_penalty,
            "frequency-penalty": frequency_penalty,
            "confidence": confidence,
        }
        return self.add_action("settings", without_none(settings))

    def functions_on_speaker_timeout(self, enabled: bool = True) -> Self:
        """Let the model call tools when the caller stays silent."""
        return self.add_action("functions_on_speaker_timeout", enabled)

    def extensive_data(self, enabled: bool = True) -> Self:
        """Send the platform's `extensive_data` switch."""
        return self.add_action("extensive_data", enabled)

    def back_to_back_functions(self, enabled: bool | Literal["forever"] = True) -> Self:
        """Let the model call another tool without speaking first."""
        return self.add_action("back_to_back_functions", enabled)

    def replace_in_history(self, text: Literal[True] | str = True) -> Self:
        """Put text in place of this exchange in the history, or blank it."""
        return self.add_action("replace_in_history", text)

    def user_event(self, event: Mapping[str, Any]) -> Self:
        """Send an event to a connected client."""
        return self.add_action("user_event", dict(event))

    def change_voice(self, voice: str) -> Self:
        """Switch to another voice."""
        return self.add_action("change_voice", voice)

    def _each(self, name: str, keys: str | Sequence[str]) -> Self:
        # The platform's schema takes one key per action.
        self.actions += ({name: key} for key in listed(keys))
        return self
