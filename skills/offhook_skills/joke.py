"""This module holds the skill that tells jokes, and the jokes themselves."""

import random
from typing import Annotated, Literal, get_args

from offhook import Skill, tool
from offhook_skills._lookups import AnyCase

JokeCategory = Literal["general", "programming", "dad"]

JOKES: dict[JokeCategory, tuple[str, ...]] = {
    "general": (
        "I finally joined a club for people who hate waiting. They'll get back to me in six weeks.",
        "My lighthouse keeper gave notice. He said he was tired of going over the same points.",
        "I bought a self-cleaning oven. It looks wonderful, but it won't touch the kitchen.",
        "The museum of echoes is well worth a second visit. And a third, fainter one.",
        "My houseplant and I have an arrangement. I forget things, and it takes them personally.",
        "I asked the tailor how business was. He said it has its ups and gowns.",
    ),
    "programming": (
        "My code has no surprises any more. I documented all of them.",
        "The cache and I are no longer speaking. It keeps bringing up things that aren't true now.",
        "I gave the two threads one umbrella. They're still in the doorway, saying after you.",
        "Our temporary fix has just been given a parking space.",
        "The database proposed to me, but it couldn't commit, and the ring rolled back.",
        "I named the variable final. Its successor, final two, is doing very well.",
    ),
    "dad": (
        "I told the fence a secret. Now it's all over the posts.",
        "Why did the telephone get on so well at the jeweller's? It had given a lot of rings.",
        "I opened a shop that only sells ladders. Customers say the prices are steep.",
        "What did the colander say after a long day? I'm drained.",
        "I wrote a book about my lawn mower. The first draft needed a lot of cutting.",
        "Why did the doormat get the job? It was happy to start at the entry level.",
    ),
}


class Joke(Skill):
    """Tells a short, clean joke: general, programming or dad."""

    tags = ("fun",)

    @tool
    async def tell_joke(self, category: Annotated[JokeCategory | None, AnyCase] = None) -> str:
        """Get a joke to tell the caller."""
        return random.choice(JOKES[category or random.choice(get_args(JokeCategory))])  # noqa: S311
