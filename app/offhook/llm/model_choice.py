"""This module chooses the model that plays an agent: the YAML's, unless another is named."""

from offhook.config.agent import ChatModel
from offhook.llm.endpoint import split_name
from offhook.llm.language_model import MAX_TOKENS, LanguageModel
from offhook.loading.host import AgentHost


def choose_model(configured: ChatModel | None, name: str | None, base_url: str | None) -> ChatModel:
    """Return the model to use, or raise `OptionError` for a name that has no provider."""
    if configured and (not name or split_name(name)[0] == split_name(configured.name)[0]):
        name = name or configured.name
        if base_url in (None, "", configured.base_url):
            return configured.model_copy(update={"name": name})
    # The YAML's address and key, if any, belong to another provider or server.
    return ChatModel(name=name or "", base_url=base_url)


async def open_model(
    host: AgentHost,
    choice: ChatModel,
    temperature: float | None = None,
    max_tokens: int = MAX_TOKENS,
) -> LanguageModel:
    return await LanguageModel.open(
        host.info,
        choice.name,
        base_url=choice.base_url,
        api_key=choice.api_key.get_secret_value() if choice.api_key else None,
        max_tokens=max_tokens,
        temperature=host.agent.config.prompt.temperature if temperature is None else temperature,
    )
