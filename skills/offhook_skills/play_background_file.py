"""This module holds the skill that plays audio from the hosts that the operator allows."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field

from offhook import OneOrMore, Peers, Skill, SkillConfig, SwaigFunctionResult, ToolError, tool
from offhook_skills._domains import is_within

_HOST = r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*"
# Stricter than any URL parser, so that the platform's cannot find another host in it.
_PLAIN_URL = re.compile(
    rf"https?://({_HOST})\.?(?::[0-9]{{1,5}})?(?:[/?][^\s\\{{}}\x00-\x1f\x7f]*)?", re.I | re.A
)
_DOMAIN = re.compile(rf"(?:https?://)?(?:\*?\.)?({_HOST})\.?/?", re.A)
_LONGEST_URL = 2048


def _audio_url(url: str) -> str:
    url = url.strip().replace(" ", "%20")
    if not _PLAIN_URL.fullmatch(re.sub("(?<=://)[^/@]*@", "", url, count=1)):
        raise ValueError(
            "should be a URL that SignalWire can fetch, like https://example.com/a.mp3"
        )
    return url


def _domain(text: str) -> str:
    if not (found := _DOMAIN.fullmatch(text.strip().lower())):
        raise ValueError(f'"{text}" should be one host name, like cdn.example.com')
    return found[1]


class PlayBackgroundFile(Skill):
    """Plays audio, such as hold music, behind the conversation."""

    tags = ("call control",)

    class Config(SkillConfig):
        """These are the options of `play_background_file`."""

        default_file_url: Annotated[str, AfterValidator(_audio_url)] | None = Field(
            None, description="The audio to play unless the model names another."
        )
        allowed_domains: OneOrMore[Annotated[str, AfterValidator(_domain)]] = Field(
            [], description="The hosts, with their subdomains, that other files may come from."
        )

    config: Config

    def check(self, peers: Peers) -> Iterable[str]:
        if not (self.config.default_file_url or self.config.allowed_domains):
            yield "there is nothing to play until default_file_url or allowed_domains is set"

    @tool
    async def play_background(
        self, file_url: str | None = None, wait: bool = False
    ) -> SwaigFunctionResult:
        """Start background audio, such as hold music, in place of any that is playing.

        Args:
            file_url: The URL of an audio file. Leave it out for the usual one.
            wait: Whether to let the audio finish before the conversation goes on.
        """
        default = self.config.default_file_url
        url = (file_url or "").strip().replace(" ", "%20") or default
        if not url:
            raise ToolError(f"Nothing was played: there is no usual audio file.{self._choices()}")
        if url != default and not self._is_allowed(url):
            raise ToolError(f"Nothing was played: that file is not allowed.{self._choices()}")
        return SwaigFunctionResult("The background audio is playing.").playback_bg(url, wait=wait)

    @tool
    async def stop_background(self) -> SwaigFunctionResult:
        """Stop the background audio."""
        return SwaigFunctionResult("The background audio has stopped.").stop_playback_bg()

    def _is_allowed(self, url: str) -> bool:
        found = _PLAIN_URL.fullmatch(url) if len(url) <= _LONGEST_URL else None
        return found is not None and is_within(found[1].lower(), self.config.allowed_domains)

    def _choices(self) -> str:
        domains = ", ".join(self.config.allowed_domains[:10])
        usual = " Leave file_url out for the usual one." if self.config.default_file_url else ""
        return (f" Give a file_url on {domains}." if domains else "") + usual
