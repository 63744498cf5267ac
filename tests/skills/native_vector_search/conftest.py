from contextlib import AsyncExitStack

import pytest

from offhook import Harness
from offhook_skills.native_vector_search.reading import read_file
from tests.support.server import write


@pytest.fixture
def read(tmp_path):
    """A file's passages as they would be said, and its warnings."""

    def run(name, content=None, language="en"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        document = read_file(tmp_path / name, language)
        return [passage.spoken() for passage in document.passages], document.warnings

    return run


@pytest.fixture
async def library(tmp_path):
    """Start an agent on these files. `ask` gives the reply to a question.

    They are small, so by default they are in the prompt and the tool searches by keywords.
    """
    async with AsyncExitStack() as exits:

        async def start(files, agent=None, **options):
            (tmp_path / "faq").mkdir(exist_ok=True)
            for name, text in files.items():
                write(tmp_path / "faq" / name, text)
            skills = {"native_vector_search": {"directory": str(tmp_path / "faq"), **options}}
            harness = Harness(config={"skills": skills, **(agent or {})})
            await exits.enter_async_context(harness)

            async def ask(query, **more):
                outcome = await harness.call("search_documents", query=query, **more)
                assert outcome.ok, outcome.response
                return outcome.response

            harness.ask = ask
            return harness

        yield start
