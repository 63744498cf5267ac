"""This module fetches the text of a playbook that lives in a repository."""

import asyncio
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel

from offhook.deadlines import ends_at, time_left
from offhook.errors import ToolError
from offhook.loading.playbooks.listed_set import ListedSet
from offhook.loading.playbooks.markdown import (
    LARGEST_FILE,
    TOO_LARGE,
    UnreadablePlaybook,
    read_skill_file,
)
from offhook.outbound.cache import Cache
from offhook.outbound.failures import ServiceError
from offhook.skill.playbooks import Playbook
from offhook.skill.service import Service
from offhook.skill.skill import Peers
from offhook.telemetry.log import log

if TYPE_CHECKING:
    import httpx

PATIENCE_SECONDS = 1.0
"""This is how long a caller waits for a newer copy when there is an older one."""

_GITHUBS_SHARE = 0.6
_LONGEST_RATE_LIMIT = 3_600
_README = "README.md"
_TEXT_KEYS = ("skill", "skillMarkdown", "markdown", "content")


class _RepositoryFile(BaseModel):
    """This is a file as GitHub's contents API gives it."""

    size: int = 0
    content: Base64Bytes = b""


class GitHub(Service):
    """This is GitHub's contents API."""

    name = "GitHub"
    url = "https://api.github.com"
    follows_redirects = True  # A renamed repository answers with one.
    largest_reply = 2 * LARGEST_FILE
    advice = {
        "bad_key": "check GITHUB_TOKEN, or github.api_key",
        "rate_limit": "set GITHUB_TOKEN, or raise cache_seconds",
        "too_large": TOO_LARGE,
    }

    def diagnose(self, reply: "httpx.Response") -> ServiceError:
        asked, renews = (reply.headers.get(h, "") for h in ("retry-after", "x-ratelimit-reset"))
        spent = reply.headers.get("x-ratelimit-remaining") == "0"
        # The secondary limit may come with neither header, and then only its message tells.
        limited = asked or spent or "rate limit" in reply.text.lower()
        if reply.status_code == 429 or (reply.status_code == 403 and limited):
            wait = float(renews) - time.time() if spent and renews.isdecimal() else 60
            return ServiceError("rate_limit", wait=float(asked) if asked.isdecimal() else wait)
        return super().diagnose(reply)


class SkillsMd(Service):
    """This is SkillsMD, which is asked when GitHub has nothing."""

    name = "SkillsMD"
    url = "https://skillsmd.dev/api"
    advice = {"too_large": TOO_LARGE}


class RemoteSet(ListedSet):
    """This set has one playbook, from GitHub or SkillsMD."""

    async def setup(self) -> None:
        github, skillsmd = self.options.github, self.options.skillsmd
        token = github.api_key and f"Bearer {github.api_key.get_secret_value()}"
        headers = {"Authorization": token or None, "X-GitHub-Api-Version": "2022-11-28"}
        self._github = await GitHub.open(self, url=github.base_url, headers=headers)
        self._skillsmd = await SkillsMd.open(self, url=skillsmd.base_url)
        self._cache = Cache()
        self._copy: str | None = None
        self._is_readme = False
        self._found_at: str | None = None
        self._limited_until = 0.0
        await super().setup()

    @property
    def _name(self) -> str:
        place = (self.options.path or "").rpartition("/")
        folder = place[0].rpartition("/")[2] if place[2].lower() == "skill.md" else place[2]
        return self.options.name or folder or str(self.options.repo).partition("/")[2]

    def load(self) -> list[Playbook]:
        description = self.options.description or f"Instructions from {self.options.repo}."
        return [Playbook(self._name, description, self._instructions)]

    def check(self, peers: Peers) -> Iterable[str]:
        if not self.options.description:
            yield 'give it a "description", so that the model knows when to load it'

    async def _instructions(self) -> str:
        if (old := self._copy) is not None and time.monotonic() < self._limited_until:
            return old
        seconds = self.options.cache_seconds if self.agent.http.caching else 0
        try:
            async with asyncio.timeout(None if old is None else PATIENCE_SECONDS):
                return str(await self._cache.get(None, seconds, self._fetch))
        except (ServiceError, TimeoutError) as error:
            if old is None:
                raise ToolError(f"{self._name} could not be loaded. {error}") from None
            return old

    async def _fetch(self) -> tuple[str, int]:
        failures: list[ServiceError] = []
        text = await self._from_github(self._skill_paths(), failures)
        github_answers = not failures
        listing = {} if text else await self._from_skillsmd(failures)
        text = text or _first_playbook(listing.get(key) for key in _TEXT_KEYS)
        is_readme = not text
        # In an outage, a README must not push out a real skill that is only out of reach.
        if not (text or self.options.path or (failures and self._copy and not self._is_readme)):
            text = await self._from_github([_README] if github_answers else [], failures)
            text = text or _first_playbook([listing.get("readme")])
        if failures and not text:
            raise failures[0]
        self._copy, self._is_readme = text, is_readme
        if not text:
            fix = "check repo, path and ref; a private repository needs GITHUB_TOKEN"
            log.warning("no SKILL.md with frontmatter found", repo=self.options.repo, fix=fix)
            raise ToolError(f"{self._name} could not be loaded: its instructions were not found.")
        return text, len(text)

    def _skill_paths(self) -> list[str]:
        path = self.options.path
        if path and path.lower().endswith(".md"):
            return [path]
        paths = [f"{path}/{name}" if path else name for name in ("SKILL.md", "skill.md")]
        if not path and re.fullmatch(r"\w[\w.-]*", self._name):
            paths.append(f"skills/{self._name}/SKILL.md")
        # Without a token, GitHub allows only 60 requests an hour.
        return sorted(paths, key=lambda each: each != self._found_at)

    async def _from_github(self, paths: list[str], failures: list[ServiceError]) -> str | None:
        if not self.options.asks("github") and self._has_fallback:
            return None
        # If GitHub hangs, there must be time left for SkillsMD.
        share = _GITHUBS_SHARE if self._has_fallback else 1
        outer = ends_at.set(time.monotonic() + share * time_left())
        try:
            for path in paths:
                address = f"/repos/{self.options.repo}/contents/{quote(path)}"
                file = await self._github.find(address, _RepositoryFile, {"ref": self.options.ref})
                if file and file.size > LARGEST_FILE:
                    log.warning("skill not loaded", repo=self.options.repo, cause=TOO_LARGE)
                    raise ServiceError("too_large")
                if file and (text := _first_playbook([file.content])):
                    self._found_at = path
                    return text
        except ServiceError as error:
            if error.kind == "too_large":
                raise
            if error.kind == "rate_limit":
                self._limited_until = time.monotonic() + min(error.wait or 0, _LONGEST_RATE_LIMIT)
            failures.append(error)
        finally:
            ends_at.reset(outer)
        return None

    @property
    def _has_fallback(self) -> bool:
        """Say whether SkillsMD can stand in for GitHub.

        SkillsMD knows whole repositories only, as they are now.
        """
        options = self.options
        wanted = options.skillsmd.enabled and options.asks("skillsmd")
        return wanted and not (options.path or options.ref)

    async def _from_skillsmd(self, failures: list[ServiceError]) -> dict[str, Any]:
        if self._has_fallback:
            try:
                query = {"repo": self.options.repo}
                return await self._skillsmd.find("/skill", dict[str, Any], query) or {}
            except ServiceError as error:
                failures.append(error)
        return {}


def _first_playbook(candidates: Iterable[object]) -> str | None:
    """Return the instructions in the first of these that has frontmatter."""
    for candidate in candidates:
        content = candidate.encode() if isinstance(candidate, str) else candidate
        with suppress(UnreadablePlaybook):
            file = read_skill_file(content) if isinstance(content, bytes) else None
            if file and file.body and (file.name or file.description):
                return file.body
    return None
