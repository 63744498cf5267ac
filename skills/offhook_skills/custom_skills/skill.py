"""This skill turns the tools that are written in the YAML into real ones."""

import asyncio
import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from pydantic import Field

from offhook import (
    Call,
    OAuth2,
    OAuth2Options,
    OptionError,
    Peers,
    PromptSection,
    Skill,
    SkillConfig,
    SwaigFunctionResult,
    Tool,
    did_you_mean,
    off_loop_if_large,
)
from offhook.skill.templates import Compiler, Scope, scope_of
from offhook_skills.custom_skills.actions import WRITES, check_moves
from offhook_skills.custom_skills.arguments import build_parameters
from offhook_skills.custom_skills.code import HandlerFunction, compile_handler
from offhook_skills.custom_skills.effect import EffectFunction
from offhook_skills.custom_skills.exchange import ServiceExchange
from offhook_skills.custom_skills.options import ToolSpec
from offhook_skills.custom_skills.reply import ReplyTemplate


class CustomSkills(Skill):
    """Your own tools, written in the YAML: a templated reply, an HTTP request or some Python."""

    tags = ("integration",)

    class Config(SkillConfig):
        """These are the options of `custom_skills`."""

        tools: list[ToolSpec] = Field(min_length=1, description="The tools.")
        prompt_title: str = Field("Tools", description="The title of their part of the prompt.")
        prompt_body: str | None = Field(None, description="How to use them, for the prompt.")

    config: Config

    async def setup(self) -> None:
        self._faults: list[OptionError] = []
        self._header_keys: set[str] = set()
        """These keys of the state go into a credential header of some tool."""
        self._toggled: list[tuple[str, str]] = []
        self._token_sources: dict[OAuth2Options, OAuth2] = {}
        if any(spec.request for spec in self.config.tools):
            await self.agent.http.prepare()
        self._tools = await asyncio.to_thread(
            lambda: [self._build(index, spec) for index, spec in enumerate(self.config.tools)]
        )

    def tools(self) -> Iterable[Tool]:
        return self._tools

    def prompt_sections(self) -> Iterable[PromptSection]:
        config = self.config
        if config.prompt_body:
            return [PromptSection(title=config.prompt_title, body=config.prompt_body)]
        bullets = [f"{self.tool_name(t.name)}: {t.description}" for t in config.tools if t.active]
        if bullets and "prompt_title" in config.model_fields_set:
            return [PromptSection(title=config.prompt_title, bullets=bullets)]
        return []

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        yield from self._faults
        yield from check_moves(self.config.tools, peers)
        for owner, name in self._toggled:
            if name not in peers.tools:
                yield f'{owner} toggles an unknown tool "{name}"{did_you_mean(name, peers.tools)}'
        known = {key for skill in peers.skills.values() for key in skill.prerequisites()}
        for skill in peers.skills.values():
            if isinstance(skill, CustomSkills):
                known.update(key for spec in skill.config.tools for key in spec.save)
        for spec in self.config.tools:
            for key in set(spec.requires) - known:
                # Python code can fill any key, so only a near miss is likely to be a mistake.
                if (hint := did_you_mean(key, known)) or key == "gathered_info":
                    yield f'{spec.name} requires "{key}", which nothing in the YAML saves{hint}'

    def _build(self, index: int, spec: ToolSpec) -> Tool:
        names = [parameter.name for parameter in spec.parameters]
        compiler = Compiler("tools", index, owner=spec.name, parameters=names)
        parameters, closed = build_parameters(
            spec, compiler, self.agent.region, self.agent.now, self.agent.language
        )
        exchange = self._compile_request(spec, compiler)
        function = self._compile_code(index, spec, compiler)
        reply = ReplyTemplate(self.tool_name(spec.name), spec, compiler, closed, self.agent.region)
        self._faults += compiler.faults
        for action in reply.actions:
            if action.name == "toggle_functions" and type(on := action.arguments["active"]) is dict:
                self._toggled += [(spec.name, name) for name in on]
        changes = exchange.changes if exchange else bool(function and spec.writes)
        acts_once = changes or any(action.name in WRITES for action in reply.actions)
        headers = exchange.template.credential_headers.values() if exchange else ()
        in_headers = {read for header in headers for read in header.reads}
        self._header_keys |= {field for name, field in in_headers if name == "state" and field}
        reply.private_keys = self._header_keys
        uses_state = compiler.uses_state or bool(spec.save) or function is not None
        return Tool(
            name=spec.name,
            description=spec.description,
            parameters=parameters,
            handler=self._handler(exchange, function, reply, changes),
            writes=acts_once if spec.writes is None else spec.writes,
            repeatable=spec.repeatable,
            requires=spec.requires,
            timeout=spec.timeout,
            secure=spec.secure,
            fillers=spec.fillers,
            active=spec.active,
            uses_state=uses_state,
            identity=spec.identity,
            effect=EffectFunction(spec.name, exchange, reply, uses_state)
            if acts_once and not function
            else None,
            sensitive=[
                one.name
                for one in spec.parameters
                if one.name in parameters.schema["properties"]
                and (one.sensitive or ("args", one.name) in in_headers)
            ],
        )

    def _compile_request(self, spec: ToolSpec, compiler: Compiler) -> ServiceExchange | None:
        if not (request := spec.request):
            return None
        tokens = None
        if request.auth and (login := request.auth.oauth2):
            # Tools with one login share its tokens, since a refresh token may work only once.
            source = login.source(self.agent.http, self.data)
            tokens = self._token_sources.setdefault(login, source)
        return ServiceExchange(self, spec, request, compiler, tokens)

    def _compile_code(
        self, index: int, spec: ToolSpec, compiler: Compiler
    ) -> HandlerFunction | None:
        if not (code := spec.handler_code):
            return None
        compiler.allow("result")
        try:
            return compile_handler(code, f"{self.id}.{spec.name}")
        except SyntaxError as error:
            line = error.lineno or 1
            message = (
                f"{spec.name}.handler_code is not valid Python, on its line {line}: {error.msg}"
            )
            at = ("tools", index, "handler_code")
            self._faults.append(OptionError(message, *at, below=line if "\n" in code else 0))
            return None

    def _handler(
        self,
        exchange: ServiceExchange | None,
        function: HandlerFunction | None,
        reply: ReplyTemplate,
        changes: bool,
    ) -> Callable[[dict[str, Any], Call], Any]:
        def scope_for(arguments: dict[str, Any], call: Call) -> Scope:
            return scope_of(call, arguments, self.agent.now())

        async def on_the_loop(arguments: dict[str, Any], call: Call) -> SwaigFunctionResult:
            scope, size = scope_for(arguments, call), 0
            if exchange:
                size = await exchange.run(scope, call)
            elif function:
                scope["result"] = await function(arguments, call)
            return await off_loop_if_large(size, partial(reply.make, scope, call, done=changes))

        if function is None or inspect.iscoroutinefunction(function):
            return on_the_loop

        def in_a_thread(arguments: dict[str, Any], call: Call) -> SwaigFunctionResult:
            scope = scope_for(arguments, call) | {"result": function(arguments, call)}
            return reply.make(scope, call, done=changes)

        return in_a_thread
