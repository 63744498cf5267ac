"""This module holds the skill that asks trivia questions."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, Field, SecretStr

from offhook import FromEnv, Service, ServiceConfig, ServiceError, Skill, tool
from offhook_skills._lookups import AnyCase, sentence, speakable

if TYPE_CHECKING:
    import httpx

TriviaCategory = Literal[
    "artliterature",
    "entertainment",
    "fooddrink",
    "general",
    "geography",
    "historyholidays",
    "language",
    "mathematics",
    "music",
    "peopleplaces",
    "religionmythology",
    "sciencenature",
    "sportsleisure",
    "toysgames",
]

# A plan can be upgraded while the server runs.
_PLAN_SECONDS = 3600


class ApiNinjas(Service):
    """This is the API of API Ninjas."""

    name = "API Ninjas"
    url = "https://api.api-ninjas.com"
    advice = {
        "bad_key": "check api_key or API_NINJAS_KEY",
        "forbidden": "categories need a premium key; until then, questions come from any category",
    }

    def diagnose(self, reply: "httpx.Response") -> ServiceError:
        # Nearly every failure is a 400, so only its text tells them apart.
        said = reply.text.lower()
        if "invalid api key" in said or "missing api key" in said:
            return ServiceError("bad_key")
        if "quota exceeded" in said:
            return ServiceError("quota")
        if "premium" in said:
            return ServiceError("forbidden")
        error = super().diagnose(reply)
        # A 502 can mean an unusable parameter, which a retry would not mend.
        return error if reply.status_code in (429, 500, 503) else ServiceError(error.kind)


class Trivia(BaseModel, coerce_numbers_to_str=True):
    """This is a question with its answer."""

    question: str
    answer: str


class ApiNinjasTrivia(Skill):
    """Asks trivia questions, from API Ninjas."""

    tags = ("fun",)

    class Config(ServiceConfig):
        """These are the options of `api_ninjas_trivia`."""

        api_key: Annotated[SecretStr | None, FromEnv("API_NINJAS_KEY")] = Field(
            None, description="An API Ninjas key, free or premium."
        )
        default_category: TriviaCategory | None = Field(
            None, description="The category when the caller names none. It needs a premium key."
        )
        reveal_answer: bool = Field(
            False, description="Tell the answer with the question, rather than quiz the caller."
        )

    config: Config
    _no_categories_until = 0.0

    async def setup(self) -> None:
        self._service = await ApiNinjas.open(self, headers={"X-Api-Key": self.config.api_key})

    def hints(self) -> Iterable[str]:
        return ["trivia"]

    @tool
    async def get_trivia(self, category: Annotated[TriviaCategory | None, AnyCase] = None) -> str:
        """Get a trivia question and its answer.

        Args:
            category: Only if the caller asks for one.
        """
        found = await self._in_category(category or self.config.default_category)
        note = "Categories are not available, so this is from any of them. "
        note = note if category and found is None else ""
        if found is None:
            found = await self._service.get("/v1/trivia", list[Trivia])
        if not found:
            return "No trivia question was found."
        question, answer = (
            sentence(speakable(t, 600)) for t in (found[0].question, found[0].answer)
        )
        if self.config.reveal_answer:
            return f"{note}Question: {question} Answer: {answer}"
        return (
            f"{note}Ask the caller: {question} "
            f"Do not tell the answer until they have guessed or given up. It is: {answer}"
        )

    async def _in_category(self, category: TriviaCategory | None) -> list[Trivia] | None:
        """Ask for questions in a category. Return None if none is given, or the plan has none."""
        now = self.agent.now().timestamp()
        if not category or now < self._no_categories_until:
            return None
        try:
            return await self._service.get("/v1/trivia", list[Trivia], {"category": category})
        except ServiceError as error:
            if error.kind not in ("forbidden", "refused"):
                raise
            if error.kind == "forbidden":
                self._no_categories_until = now + _PLAN_SECONDS
            return None
