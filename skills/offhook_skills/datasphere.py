"""This module holds the skill that searches SignalWire DataSphere."""

from collections.abc import Iterable
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field

from offhook import (
    OneOrMore,
    Peers,
    PromptSection,
    Service,
    ServiceConfig,
    SignalWireAccount,
    Skill,
    tool,
)
from offhook_skills._lookups import AnyCase, QueryText, speakable

SEARCH = "/api/datasphere/documents/search"
FOUND = "Passages from the knowledge base, best first:"
NOT_FOUND = "Nothing was found in the knowledge base. Try other words, or say that you do not know."

_CACHE_SECONDS = 30
_LONGEST_PASSAGE = 7_500


class DatasphereApi(Service):
    """This is DataSphere's search API."""

    name = "SignalWire DataSphere"
    advice = {
        "bad_key": "check SIGNALWIRE_PROJECT_ID, SIGNALWIRE_TOKEN and its DataSphere scope",
        "forbidden": "give the token the DataSphere scope",
        "refused": "check SIGNALWIRE_SPACE, document_id and tags",
    }


class Chunk(BaseModel):
    """This is one passage of a document."""

    text: str


class Chunks(BaseModel):
    """These are the passages that a search found, best first."""

    chunks: list[Chunk]


class DatasphereConfig(SignalWireAccount, ServiceConfig):
    """These are the options of both DataSphere skills."""

    max_results: int = Field(5, ge=1, le=20, description="The most passages to give.")
    distance_threshold: float | None = Field(
        None,
        ge=0,
        le=78.38,
        description="Drop passages further than this from the query. The scale runs to 78.",
    )
    document_id: str | None = Field(None, description="Search this document alone.")
    tags: OneOrMore[str] = Field([], description="Search only documents with these tags.")
    language: str | None = Field(None, description="The queries' language, if not English.")

    def search(self, query: str, document_id: str | None = None) -> dict[str, Any]:
        """Return a request's body. An unset option is left out, since an empty one is refused."""
        body = {
            "query_string": query,
            "count": self.max_results,
            "distance": self.distance_threshold,
            "document_id": self.document_id or document_id,
            "tags": self.tags or None,
            "language": self.language or None,
        }
        return {name: value for name, value in body.items() if value is not None}


class KnowledgeBase(Skill):
    """This is what the two ways of searching DataSphere share."""

    tags = ("knowledge",)
    Config = DatasphereConfig
    config: DatasphereConfig

    def missing_env(self) -> list[str]:
        spare = "SIGNALWIRE_SPACE" if self.config.base_url else None
        return [name for name in super().missing_env() if name != spare]

    def check(self, peers: Peers) -> Iterable[str]:
        if (threshold := self.config.distance_threshold) is not None and threshold < 1:
            yield "distance_threshold runs from 0 to 78, so one below 1 may drop most passages"

    def prompt_sections(self) -> Iterable[PromptSection]:
        body = f"Answer from {self.tool_name('search_datasphere')} rather than from memory."
        return [PromptSection(title="Knowledge base", body=body)]


class Datasphere(KnowledgeBase):
    """Searches the documents in SignalWire DataSphere by meaning."""

    async def setup(self) -> None:
        self._service = await DatasphereApi.open(
            self, url=self.config.space_url, headers={"Authorization": self.config.authorization}
        )

    @tool
    async def search_datasphere(
        self, query: QueryText, document_id: Annotated[UUID | None, AnyCase] = None
    ) -> str:
        """Search the knowledge base.

        Args:
            query: The question, in a sentence.
            document_id: Only if you were given one.
        """
        body = self.config.search(query, str(document_id) if document_id else None)
        found = await self._service.post(SEARCH, Chunks, body, safe=True, cache=_CACHE_SECONDS)
        chunks = found.chunks[: self.config.max_results]
        passages = [text for chunk in chunks if (text := speakable(chunk.text, _LONGEST_PASSAGE))]
        return "\n\n".join([FOUND, *passages]) if passages else NOT_FOUND
