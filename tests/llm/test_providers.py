from dataclasses import replace

import pytest

from offhook import create_agent
from offhook.llm.client import ModelClient
from offhook.llm.endpoint import find_endpoint
from offhook.llm.language_model import LanguageModel
from offhook.outbound.client import HttpClient
from tests.fakes.models import KEY, FakeGemini, FakeResponses


async def test_gemini_is_told_not_to_store_a_callers_words():
    with FakeGemini("Yes.") as fake:
        assert (await create_agent(env={}, **fake.options).build()("Go.")).success
    assert fake.requests[0].json["store"] is False


@pytest.mark.parametrize("url", [None, "https://eu.api.openai.com/v1/"])
async def test_openai_is_told_not_to_store_a_callers_words_in_any_region(url):
    http = HttpClient()
    with FakeResponses("Yes.") as fake:
        endpoint = replace(find_endpoint("openai", url, KEY, {}), url=fake.base_url)
        await LanguageModel(endpoint, ModelClient(endpoint, http, 100, None)).ask("Go.", timeout=30)
        await http.close()
    assert fake.requests[0].json["store"] is False


def test_a_host_that_only_resembles_openais_is_another_server():
    assert find_endpoint("openai", "https://api.openai.com.example/v1", KEY, {}).compatible
