"""This module checks the names and ranges of `ai.params`. The platform ignores a wrong one."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, create_model

from offhook.protocol.model import UNLESS_EXPANDED, Model, Timezone

_FLAGS = """auto_correct asr_diarize asr_smart_format asr_speaker_affinity
    audible_debug audible_latency barge_functions cache_mode enable_accounting enable_inner_dialog
    enable_pause enable_thinking enable_turn_detection enable_vision function_wait_for_talking
    functions_on_no_response hold_on_process inner_dialog_synced interrupt_on_noise
    languages_enabled llm_diarize_aware persist_global_data save_conversation speak_when_spoken_to
    start_paused static_greeting_no_barge swaig_allow_settings swaig_allow_swml
    swaig_post_conversation swaig_set_global_data transfer_summary transparent_barge verbose_logs
    wait_for_user"""
_TEXTS = """ai_model ai_name app_name attention_timeout_prompt background_file barge_match_string
    conscience conversation_id debug_webhook_url digit_terminators hard_stop_prompt hold_music
    inner_dialog_model inner_dialog_prompt interrupt_prompt openai_asr_engine
    redact_prompt static_greeting thinking_model vad_config video_idle_file video_listening_file
    video_talking_file vision_model wake_prefix turn_filler_sources utility_model"""
_RANGES = {
    "ai_volume": (-50, 50),
    "background_file_loops": (-1, None),
    "background_file_volume": (-50, 50),
    "barge_min_words": (1, 99),
    "conversation_sliding_window": (0, None),
    "debug_webhook_level": (0, 2),
    "digit_timeout": (0, 30_000),
    "end_of_speech_timeout": (250, 10_000),
    "first_word_timeout": (0, 10_000),
    "initial_sleep_ms": (0, 300_000),
    "input_poll_freq": (1_000, 10_000),
    "max_emotion": (1, 30),
    "max_response_tokens": (1, 16_384),
    "outbound_attention_timeout": (10_000, 600_000),
    "speech_event_timeout": (0, 10_000),
    "speech_gen_quick_stops": (0, 10),
    "speech_timeout": (0, 600_000),
    "transparent_barge_max_time": (0, 60_000),
    "turn_detection_timeout": (0, 10_000),
    "turn_filler_every_n": (0, None),
    "turn_filler_min_ms": (0, None),
}


def _off_or_up_to(longest: int) -> Any:
    def check(milliseconds: int) -> int:
        if milliseconds and not 10_000 <= milliseconds <= longest:
            raise ValueError(f"must be 0 (off), or from 10000 to {longest}")
        return milliseconds

    return Annotated[int, AfterValidator(check)]


def _duration(text: str) -> str:
    if not re.fullmatch(r"(\d+h)?(\d+m)?(\d+s)?", text):
        raise ValueError("should be a length of time such as 30s, 5m or 1h30m")
    return text


_KINDS: dict[str, Any] = {
    **dict.fromkeys(_FLAGS.split(), bool),
    **dict.fromkeys(_TEXTS.split(), str),
    **{name: Annotated[int, Field(ge=low, le=high)] for name, (low, high) in _RANGES.items()},
    "acknowledge_interruptions": bool | Annotated[int, Field(ge=0)],
    "attention_timeout": _off_or_up_to(600_000),
    "convo": list[dict[str, str]],
    "debug": bool | int,
    "direction": Literal["inbound", "outbound"],
    "eleven_labs_similarity": Annotated[float, Field(ge=0, le=1)],
    "eleven_labs_stability": Annotated[float, Field(ge=0, le=1)],
    "enable_barge": bool | Literal["complete", "partial", "all", "complete,partial"],
    "enable_text_normalization": Literal[
        "heard", "spoken", "both", "on", "true", "off", "false", "none"
    ],
    "energy_level": Annotated[float, Field(ge=0, le=100)],
    "hard_stop_time": Annotated[str, AfterValidator(_duration)],
    "inactivity_timeout": _off_or_up_to(3_600_000),
    "local_tz": Timezone,
    "pom_format": Literal["markdown", "xml"],
    "summary_mode": Literal["string", "original"],
    "swaig_post_swml_vars": bool | list[str],
    "tts_number_format": Literal["international", "national"],
}


class _Params(Model):
    """This is the base of `Params`, whose fields are made from the tables above."""

    def wire(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}


_FIELDS: dict[str, Any] = {
    name: (Annotated[kind, UNLESS_EXPANDED], None) for name, kind in _KINDS.items()
}
Params: type[Model] = create_model("Params", __base__=_Params, **_FIELDS)
