"""This module holds the skill that reads from Wikipedia."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel, Field

from offhook import FromEnv, Peers, Service, ServiceConfig, Skill, tool
from offhook_skills._lookups import QueryText, language_of, speakable

_CACHE_SECONDS = 600
_MOST_TRIES = 3
# No extract, a redirect to a sister project, an illegal title, and an unknown one.
_NO_ARTICLE = (204, 301, 302, 307, 308, 400, 404)
_EDITIONS = {"nb": "no", "fil": "tl", "cmn": "zh"}
_STOP = re.compile(r"[.!?][\"')\u201d]* (?=(\S))|[\u3002\u0964]")
_SHORTENED = re.compile(r"\b(?:[^\W\d]|Mrs?|Ms|Dr|St|Mt|Jr|Sr|No|Inc|Co|Gen|Prof|vs|ca)$")


class Wikipedia(Service):
    """This is the REST API of one edition of Wikipedia."""

    name = "Wikipedia"
    follows_redirects = True
    advice = {
        "forbidden": "set contact to your own email address or web page",
        "rate_limit": "set contact to your own email address or web page, which raises the limit",
        "unreachable": "check language and base_url, then DNS and the firewall",
    }


class Summary(BaseModel):
    """This is the opening of a page, which may not be an article."""

    type: str = "standard"
    title: str
    extract: str | None = None

    @property
    def is_article(self) -> bool:
        return self.type == "standard" and bool(self.extract)


class Hit(BaseModel):
    """This is one page that a search found."""

    key: str
    title: str


class Hits(BaseModel):
    """This is the answer to a search."""

    pages: list[Hit]


class WikipediaSearch(Skill):
    """Reads the start of a Wikipedia article. It needs no key."""

    tags = ("lookup",)

    class Config(ServiceConfig):
        """These are the options of `wikipedia_search`."""

        language: str | None = Field(
            None,
            pattern=r"^(simple|[a-z]{2,3}(-[a-z]+)*)$",
            description="Which Wikipedia, such as en or de. By default, the agent's language.",
        )
        contact: Annotated[str | None, FromEnv("WIKIPEDIA_CONTACT", required=False)] = Field(
            None,
            pattern=r"^[ -~]+\n?$",
            description="Your email address or web page. Wikipedia allows more requests with it.",
        )

    config: Config

    async def setup(self) -> None:
        spoken = language_of(self).partition("-")[0]
        edition = self.config.language or _EDITIONS.get(spoken, spoken)
        contact = f" ({self.config.contact.strip()})" if self.config.contact else ""
        self._service = await Wikipedia.open(
            self,
            url=f"https://{edition}.wikipedia.org",
            headers={"User-Agent": f"Offhook/{version('offhook')}{contact}"},
        )

    def check(self, peers: Peers) -> Iterable[str]:
        if not self.config.contact:
            yield "set contact to your email address, or Wikipedia allows few requests a minute"

    def hints(self) -> Iterable[str]:
        return ["Wikipedia"]

    @tool
    async def search_wikipedia(
        self, query: QueryText, sentences: Annotated[int, Field(ge=1, le=10)] = 3
    ) -> str:
        """Look up facts on a person, place or thing.

        Args:
            query: The article's likely title.
        """
        named = await self._summary(query)
        if named and named.is_article:
            return _opening(named, sentences)
        found = await self._service.get(
            "/w/rest.php/v1/search/page", Hits, {"q": query, "limit": 5}, cache=_CACHE_SECONDS
        )
        hits = [hit for hit in found.pages if not named or hit.title != named.title]
        for index, hit in enumerate(hits[:_MOST_TRIES]):
            if (article := await self._summary(hit.key)) and article.is_article:
                text = _opening(article, sentences)
                if not named or named.type != "disambiguation":
                    return f"The closest article follows. {text}"
                others = "; ".join(speakable(other.title) for other in hits[index + 1 :])
                more = f" If the caller meant another, search again: {others}." if others else ""
                return f'"{query}" has several meanings. {text}{more}'
        if named and named.type == "disambiguation":
            return f'"{query}" has several meanings. Ask the caller which one, and search again.'
        return f'No Wikipedia article was found for "{query}".'

    async def _summary(self, title: str) -> Summary | None:
        if not title.strip("."):  # It would be a step along the path, however it is encoded.
            return None
        path = "/api/rest_v1/page/summary/" + quote("_".join(title.split()), safe="")
        return await self._service.find(path, Summary, cache=_CACHE_SECONDS, missing=_NO_ARTICLE)


def _opening(article: Summary, sentences: int) -> str:
    text = speakable(article.extract, 2000)
    ends = [stop.end() for stop in _STOP.finditer(text) if _ends_a_sentence(stop)]
    opening = text[: ends[sentences - 1]].strip() if len(ends) >= sentences else text
    return f"From Wikipedia's article {speakable(article.title)}: {opening}"


def _ends_a_sentence(stop: re.Match[str]) -> bool:
    at = stop.start()
    return not stop[1] or not (stop[1].islower() or _SHORTENED.search(stop.string, at - 4, at))
