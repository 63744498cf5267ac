"""This module puts each search service behind the same `search` method."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import AliasChoices, BaseModel, Field

from offhook import Service, ServiceError
from offhook_skills._google import GoogleService
from offhook_skills.web_search.brave_locales import brave_country, brave_language

if TYPE_CHECKING:
    import httpx

SafeSearch = Literal["off", "medium", "high"]

GOOGLE_ENDS = "Google announced 1 January 2027 as the end of this API; use brave or searxng"

_CACHE_SECONDS = 60
_BRAVE_WORDS = 50
# In SearXNG these pick an engine, a language or a timeout, or send the query to another site.
_SEARXNG_SYNTAX = re.compile(r"(?<!\S)[!:<]+")


@dataclass(frozen=True)
class SearchRequest:
    """This is one search, in terms that each provider translates."""

    query: str
    count: int
    safety: SafeSearch
    language: str | None
    """This is the operator's choice, by the provider's own code for it."""
    agent_language: str
    agent_region: str


class FoundPage(BaseModel):
    """This is one page that was found, under any provider's names for its parts."""

    title: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "link"))
    text: str | None = Field(
        None, validation_alias=AliasChoices("description", "content", "snippet")
    )


class BravePages(BaseModel):
    """These are the pages that Brave found."""

    results: list[FoundPage] = []


class BraveReply(BaseModel):
    """This is Brave's answer. With no hits, it has no `web`."""

    web: BravePages | None = None


class Brave(Service):
    """This is the Brave Search API."""

    name = "Brave Search"
    url = "https://api.search.brave.com"
    advice = {"bad_key": "check api_key or BRAVE_API_KEY"}

    async def search(self, search: SearchRequest) -> Sequence[FoundPage]:
        query = {
            "q": " ".join(search.query.split()[:_BRAVE_WORDS]),
            "count": search.count,
            "safesearch": {"off": "off", "medium": "moderate", "high": "strict"}[search.safety],
            "country": brave_country(search.agent_region),
            "search_lang": search.language or brave_language(search.agent_language),
            "result_filter": "web",
            "text_decorations": "false",
        }
        reply = await self.get("/res/v1/web/search", BraveReply, query, cache=_CACHE_SECONDS)
        return reply.web.results if reply.web else []

    def diagnose(self, reply: "httpx.Response") -> ServiceError:
        if "SUBSCRIPTION_TOKEN_INVALID" in reply.text:
            return ServiceError("bad_key")
        if reply.status_code != 429:
            return super().diagnose(reply)
        # Each header has two values: for the second, then for the month.
        (_, allowed), (_, left), (reset, _) = (
            map(str.strip, reply.headers.get(f"x-ratelimit-{name}", "").partition(",")[::2])
            for name in ("limit", "remaining", "reset")
        )
        # A monthly limit of 0 is no limit.
        if "QUOTA_LIMITED" in reply.text or (left == "0" and allowed != "0"):
            return ServiceError("quota")
        if reset.isdecimal():
            return ServiceError("rate_limit", wait=float(reset))
        return super().diagnose(reply)


class SearxngReply(BaseModel):
    """This is SearXNG's answer."""

    results: list[FoundPage]
    unresponsive_engines: list[object] = []

    def raise_if_down(self) -> None:
        if self.unresponsive_engines and not self.results:
            raise ServiceError("outage", "its engines did not answer; see the instance's log")


class Searxng(Service):
    """This is the operator's own SearXNG instance."""

    name = "SearXNG"
    advice = {
        "bad_key": "put the instance's login in its address",
        "forbidden": "add json to search.formats in the instance's settings.yml",
        "rate_limit": "let this server through the instance's limiter",
    }

    async def search(self, search: SearchRequest) -> Sequence[FoundPage]:
        if not (words := _SEARXNG_SYNTAX.sub("", search.query).strip()):
            return []
        query = {
            "q": words,
            "format": "json",
            "safesearch": {"off": 0, "medium": 1, "high": 2}[search.safety],
            "language": search.language,
        }
        reply = await self.get(
            "/search", SearxngReply, query, cache=_CACHE_SECONDS, check=SearxngReply.raise_if_down
        )
        return reply.results


class GoogleReply(BaseModel):
    """This is Google's answer."""

    items: list[FoundPage] = []


class Google(GoogleService):
    """This is Google's Custom Search JSON API."""

    name = "Google Custom Search"
    url = "https://customsearch.googleapis.com"
    advice = {
        "bad_key": "check api_key or GOOGLE_SEARCH_API_KEY",
        "forbidden": GOOGLE_ENDS,
        "refused": f"check search_engine_id. {GOOGLE_ENDS}",
    }

    async def search(self, search: SearchRequest) -> Sequence[FoundPage]:
        query = {
            "q": search.query,
            "num": search.count,
            "safe": "off" if search.safety == "off" else "active",
            "lr": search.language and f"lang_{search.language}",
        }
        return (await self.get("/customsearch/v1", GoogleReply, query, cache=_CACHE_SECONDS)).items
