"""This module asks a model through pydantic-ai. Importing it takes seconds."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from time import monotonic

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from offhook.llm.endpoint import Endpoint
from offhook.llm.turn import ModelFailure
from offhook.outbound.client import HttpClient
from offhook.outbound.failures import NoAnswer

# The loop has its own deadline. This one only has to be longer.
_PATIENCE = 3600
_RETRY_SECONDS = 0.5
_LEAST_TIME_TO_ANSWER = 1
_REASONING_MODEL = re.compile(r"gpt-[5-9]|o\d")

_WORDS: dict[type[Exception], str] = {
    exceptions.ModelAuthenticationError: "The model's provider refused the key.",
    exceptions.ModelQuotaExceededError: "The account has used up its quota for the model.",
    exceptions.ModelRateLimitError: "The model is getting too many requests. Try again shortly.",
    exceptions.ModelNotFoundError: "No such model was found. Check its name and the base URL.",
    exceptions.ModelContextWindowExceededError: "The conversation is too long for the model.",
    exceptions.ContentFilterError: "The model declined to answer.",
    exceptions.ModelRequestRejectedError: "The model's provider refused the request.",
    exceptions.ModelUnavailableError: "The model is unavailable. Try again shortly.",
    exceptions.ModelConnectionError: "The model could not be reached.",
    exceptions.ModelHTTPError: "The model's provider had a fault.",
    Exception: "The model's answer could not be read.",
}
_PASSING = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
)


class ModelClient:
    """This makes requests to one model, and asks its provider not to store them."""

    def __init__(
        self,
        endpoint: Endpoint,
        http: HttpClient,
        max_tokens: int,
        temperature: float | None,
        around_requests: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self._around_requests = around_requests
        self._model = _connect(
            endpoint, httpx2.AsyncClient(transport=_SharedTransport(http), timeout=_PATIENCE)
        )
        self._settings = ModelSettings(max_tokens=max_tokens)
        if temperature is not None:
            self._settings["temperature"] = temperature

    async def request(
        self, messages: Sequence[ModelMessage], offer: ModelRequestParameters, ends: float
    ) -> ModelResponse:
        """Ask the model once, or raise `ModelFailure`.

        A passing fault gets one more try, if there is time by `ends`.
        """
        retried = False
        while True:
            try:
                with self._around_requests():
                    return await model_request(
                        self._model,
                        messages,
                        model_settings=self._settings,
                        model_request_parameters=offer,
                    )
            except Exception as error:  # Three libraries read whatever a server chose to send.
                wait = getattr(error, "retry_after", None) or _RETRY_SECONDS
                fits = monotonic() + wait + _LEAST_TIME_TO_ANSWER < ends
                if retried or not (isinstance(error, _PASSING) and fits):
                    words = next(text for kind, text in _WORDS.items() if isinstance(error, kind))
                    raise ModelFailure(words, _detail(error)) from None
            retried = True
            await asyncio.sleep(wait)


class _SharedTransport(httpx2.AsyncBaseTransport):
    """This sends the providers' requests through the agent's own client, pool and size limit."""

    def __init__(self, http: HttpClient) -> None:
        self._http = http

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # The two clients may not know the same compressions.
        headers = {**request.headers, "accept-encoding": "gzip"}
        try:
            answer = await self._http.send(
                request.method,
                str(request.url),
                headers=headers,
                content=await request.aread(),
                safe=True,
                timeout=_PATIENCE,
            )
        except NoAnswer as error:
            raise httpx2.ConnectError(f"{request.url.netloc.decode()}: {error}") from None
        return httpx2.Response(
            answer.status_code, headers=answer.headers.raw, content=answer.content
        )


def _connect(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    """Make the provider's client.

    Each provider's library is imported only when it is the one in use.
    """
    if endpoint.provider == "google":
        from google import genai
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        # pydantic-ai has no setting for `store`, so it is added to each request's body.
        options = genai.types.HttpOptions(
            base_url=endpoint.url, httpx_async_client=http, extra_body={"store": False}
        )
        google = genai.Client(vertexai=False, api_key=endpoint.key, http_options=options)
        return GoogleModel(endpoint.model, provider=GoogleProvider(client=google))
    if endpoint.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(
            api_key=endpoint.key, base_url=endpoint.url, http_client=http, max_retries=0
        )
        anthropic.beta.messages  # noqa: B018  The first use imports it, which takes a while.
        return AnthropicModel(
            endpoint.model, provider=AnthropicProvider(anthropic_client=anthropic)
        )
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import (
        OpenAIChatModel,
        OpenAIResponsesModel,
        OpenAIResponsesModelSettings,
    )
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = AsyncOpenAI(
        api_key=endpoint.key or "none", base_url=endpoint.url, http_client=http, max_retries=0
    )
    provider = OpenAIProvider(openai_client=openai)
    if not endpoint.compatible:
        # On chat completions, OpenAI's newer models refuse tools while they reason.
        openai.responses  # noqa: B018
        unstored = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(endpoint.model, provider=provider, settings=unstored)
    openai.chat.completions  # noqa: B018
    # Other servers know `max_tokens`, which only OpenAI's reasoning models refuse.
    newer_name = bool(_REASONING_MODEL.match(endpoint.model))
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=newer_name)
    return OpenAIChatModel(endpoint.model, provider=provider, profile=profile)


def _detail(error: BaseException) -> str:
    """Return what the provider or the network said, for the operator."""
    if isinstance(error, exceptions.ModelHTTPError):
        said: object = error.body
        while isinstance(said, dict) and (inner := said.get("error") or said.get("message")):
            said = inner
        return f"HTTP {error.status_code}: {said}"
    while error.__cause__:
        error = error.__cause__
    return str(error) or type(error).__name__
