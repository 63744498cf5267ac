"""This module works out which model to ask, where, and with which key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from offhook.errors import OptionError
from offhook.protocol.model import did_you_mean
from offhook.telemetry.secrets import keep_secret


@dataclass(frozen=True)
class ModelProvider:
    """This is what Offhook knows about one company's API."""

    default_model: str
    family: str
    """This is how the names of its models begin."""
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    library: str


PROVIDERS = {
    "google": ModelProvider(
        "gemini-3.8-flash",
        "gemini-",
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "google",
    ),
    "anthropic": ModelProvider(
        "claude-haiku-5-5",
        "claude-",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        "anthropic",
    ),
    "openai": ModelProvider(
        "gpt-5.5",
        "gpt-",
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL",
        ("OPENAI_API_KEY",),
        "openai",
    ),
}


@dataclass(frozen=True)
class Endpoint:
    """This is one model at one address, with its key."""

    provider: str
    model: str
    url: str
    key: str = field(repr=False)
    compatible: bool = False
    """This says whether it is some other server that speaks OpenAI's chat completions."""

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def missing_key(self) -> str | None:
        """Name the variable that has to be set before this model can be asked."""
        return None if self.key or self.compatible else PROVIDERS[self.provider].key_variables[0]


def split_name(name: str) -> tuple[str, str]:
    """Read `PROVIDER:NAME`, a provider alone, or a model whose name gives its provider away."""
    provider, colon, model = name.strip().partition(":")
    if known := PROVIDERS.get(provider.lower()):
        return provider.lower(), model.strip() or known.default_model
    for owner, known in PROVIDERS.items():
        if not colon and provider.startswith(known.family):
            return owner, provider
    raise OptionError(
        f'the model "{name}" should be PROVIDER:NAME, where the provider is google, anthropic or'
        f" openai{did_you_mean(provider, PROVIDERS)}",
        "model",
    )


def find_endpoint(
    name: str | None, base_url: str | None, key: str | None, env: Mapping[str, str]
) -> Endpoint:
    """Fill in from the environment. Without a name, take the first provider that has a key."""
    keys = {
        provider: next(filter(None, map(env.get, known.key_variables)), "")
        for provider, known in PROVIDERS.items()
    }
    if not name and (base_url or key):  # A guess could hand one provider's key to another.
        raise OptionError("name the model too, as PROVIDER:NAME, such as openai:llama3.2", "model")
    provider, model = split_name(name or next(filter(keys.get, keys), "google"))
    known = PROVIDERS[provider]
    url = (base_url or env.get(known.url_variable) or known.url).strip().rstrip("/")
    if not _is_web_address(url):
        raise OptionError("the base URL should look like http://localhost:8080/v1", "base_url")
    if provider != "openai":  # These libraries add the version themselves.
        url = url.removesuffix("/v1").removesuffix("/v1beta")
    key = (key or keys[provider]).strip()
    keep_secret(key)
    if not (key.isascii() and key.isprintable()):
        raise OptionError(
            f"the key for {provider} holds a line break or an odd character; paste it again",
            "api_key",
        )
    # Regions have hosts of their own, such as eu.api.openai.com.
    is_openais = f".{urlsplit(url).hostname}".endswith(".api.openai.com")
    return Endpoint(provider, model, url, key, provider == "openai" and not is_openais)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
