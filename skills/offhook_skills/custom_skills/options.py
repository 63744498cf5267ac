"""This module defines a custom tool as the YAML describes it."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError

from offhook import Fillers, OAuth2Options, OneOrMore, Options, did_you_mean
from offhook.skill.fields import FieldSpec, no_repeats
from offhook.skill.templates import TemplateText

# These are the methods that their standards define as changing nothing.
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "PROPFIND", "REPORT", "SEARCH", "QUERY")


def _method(given: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z_-]*", method := given.strip().upper()) or method == "CONNECT":
        raise ValueError("should be a method such as GET, POST or PUT")
    return method


def _status(key: Any) -> str:
    if not re.fullmatch(r"[2345](?:\d\d|xx)|default", status := str(key).lower()):
        raise ValueError("should be a status such as 404, a class such as 4xx, or default")
    return status


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("is not a header's name")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError("is set for you; leave it out")
    return name


class Parameter(FieldSpec):
    """This is an argument that the model gives."""

    default: Any = Field(None, description="Its value when the model leaves it out.")

    @field_validator("default")
    @classmethod
    def _as_typed(cls, default: Any, info: ValidationInfo) -> Any:
        # This error has the YAML's value read again as text, so that 1.10 does not become 1.1.
        if isinstance(default, float) and info.data.get("type") in ("string", "choice"):
            raise PydanticKnownError("string_type")
        return default


class RequestLogin(Options):
    """This is a login for HTTP basic authentication, or for OAuth2."""

    username: str | None = Field(None, description="The user's name.")
    password: SecretStr = Field(SecretStr(""), description="The password.")
    oauth2: OAuth2Options | None = Field(None, description="How to get a bearer token.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.oauth2 and self.model_fields_set != {"oauth2"}:
            raise ValueError('give "username" and "password", or "oauth2", not both')
        if self.oauth2 is None and self.username is None:
            raise ValueError('give "username" and "password", or "oauth2"')
        return self


class RequestSpec(Options):
    """This is an HTTP request. Its texts are templates."""

    url: TemplateText = Field(description="Values may go in its path and query, but not its host.")
    method: Annotated[str, AfterValidator(_method)] = Field(
        "GET", description="Any method. One that can change something makes the tool a write."
    )
    headers: dict[Annotated[str, AfterValidator(_header_name)], TemplateText] = Field(
        {}, description="Request headers."
    )
    auth: RequestLogin | None = Field(None, description="Basic authentication or OAuth2.")
    query: dict[str, OneOrMore[TemplateText]] = Field({}, description="A list repeats its name.")
    json_: Any = Field(None, alias="json", description="A JSON body. A lone value keeps its type.")
    form: dict[str, OneOrMore[TemplateText]] | None = Field(None, description="A URL-encoded body.")
    body: TemplateText | None = Field(
        None, description="A raw body. Values in it are escaped for its Content-Type."
    )

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @property
    def only_reads(self) -> bool:
        return self.method in _SAFE_METHODS

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        bodies = [body for body in (self.json_, self.form, self.body) if body is not None]
        if len(bodies) > 1:
            raise ValueError('give only one of "json", "form" and "body"')
        if bodies and "method" not in self.model_fields_set:
            raise ValueError('a request with a body needs a "method", such as POST')
        if self.auth and self.auth.oauth2 and "authorization" in map(str.lower, self.headers):
            raise ValueError('"oauth2" sets the Authorization header; leave it out')
        return self


class ToolSpec(Options):
    """This is one tool, with a `response`, a `request` or `handler_code`."""

    name: str = Field(description="What the model calls it.")
    description: str = Field(min_length=1, description="When to use it, for the model.")
    parameters: Annotated[list[Parameter], no_repeats] = Field([], description="Its arguments.")
    required: OneOrMore[str] = Field([], description="Another way to mark parameters as required.")
    requires: OneOrMore[str] = Field([], description="Keys that the call's state must hold first.")
    request: RequestSpec | None = Field(None, description="Its answer becomes `result`.")
    handler_code: str | None = Field(
        None, description="The body of a Python function. What it returns becomes `result`."
    )
    response: TemplateText | None = Field(
        None, description="The reply; by default the whole result."
    )
    instruction: TemplateText | None = Field(None, description="What the model should do next.")
    errors: dict[Annotated[str, BeforeValidator(_status)], TemplateText] = Field(
        {}, description="The reply to a failed request, by status (404), class (4xx) or default."
    )
    fail_when: TemplateText | None = Field(
        None,
        description="When a 2xx means that nothing was done. By default, when the result's `ok` or"
        " `success` is false.",
    )
    save: dict[str, Any] = Field({}, description="Values to keep in the call's state.")
    actions: OneOrMore[Any] = Field([], description="What the platform should do, in order.")
    allow_arbitrary: bool = Field(
        False, description="Let the model's free text choose a number or URL in an action."
    )
    writes: bool | None = Field(
        None,
        description="Whether it must happen only once. By default, if its request's method can"
        " change something, or it has an action that texts or takes a payment.",
    )
    repeatable: bool = Field(False, description="A caller may really want the same write twice.")
    identity: OneOrMore[str] | None = Field(
        None, description="The parameters that alone make a write the same; `[]` is once a call."
    )
    active: bool = Field(True, description="Whether the model sees it from the start of the call.")
    secure: bool | None = Field(None, description="Whether it needs credentials.")
    timeout: float | None = Field(None, gt=0, le=110, description="Seconds that it may take.")
    fillers: Fillers | None = Field(None, description="Phrases spoken while it runs.")

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.request and self.handler_code:
            raise ValueError('give "request" or "handler_code", not both')
        if not (self.request or self.handler_code or self.response or self.save or self.actions):
            raise ValueError('a tool needs a "response", a "request" or "handler_code"')
        if self.errors and not self.request:
            raise ValueError('"errors" needs a "request"')
        if self.fail_when and not self.request:
            raise ValueError('"fail_when" needs a "request"')
        names = [parameter.name for parameter in self.parameters]
        for option in ("required", "identity"):
            for name in getattr(self, option) or ():
                if name not in names:
                    raise ValueError(f'{option}: no parameter "{name}"{did_you_mean(name, names)}')
        return self
