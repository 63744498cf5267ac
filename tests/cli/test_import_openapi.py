"""`offhook import openapi` prints tools that load, and that send what the document describes."""

import copy
import json
import re
from contextlib import suppress
from urllib.parse import parse_qsl

import pytest
import yaml
from aiohttp import web
from hypothesis import given

from offhook import Harness
from offhook.config.openapi.document import OpenApiDocument, OpenApiError
from offhook.config.openapi.tools import tools_as_yaml
from tests.support.fuzz import mutations
from tests.support.server import offhook, write

CLINIC = """
openapi: 3.1.0
info: {title: Clinic}
servers: [{url: "/{version}", variables: {version: {default: v2}}}]
security: [{key: []}]
paths:
  /rooms/{roomId}/bookings:
    parameters: [{name: roomId, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listBookings
      parameters:
        - {name: country, in: query, schema: {type: string, enum: [NO, SE]}}
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: Api-Version, in: header, required: true, schema: {default: "2027-01"}}
    post:
      operationId: createBooking
      summary: Book a <b>room</b>.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}}
  /notes:
    post:
      security: [{login: [notes.write]}]
      requestBody:
        content:
          application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Booking"}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    login: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token}}}
  schemas:
    Booking:
      allOf:
        - required: [id, kind, patient, lines]
          properties:
            id: {type: string, readOnly: true}
            kind: {const: visit}
            idempotency_key: {type: string}
            patient: {required: [fullName], properties: {fullName: {type: string}}}
            lines:
              type: array
              items: {properties: {minutes: {type: [integer, "null"], minimum: 5}}}
        - properties:
            previous: {$ref: "#/components/schemas/Booking"}
            room: {$ref: "rooms.yaml#/Room"}
"""
SWAGGER = {
    "swagger": "2.0",
    "host": "api.example.com",
    "basePath": "/v1",
    "securityDefinitions": {"login": {"type": "basic"}},
    "security": [{"login": []}],
    "paths": {
        "/pets": {
            "post": {
                "parameters": [
                    {"name": "ids", "in": "query", "type": "array", "collectionFormat": "pipes"},
                    {"name": "age", "in": "formData", "type": "integer", "required": True},
                ]
            }
        }
    },
}


def printed(folder, text, *names):
    (file := folder / "spec").write_text(text)
    return tools_as_yaml(OpenApiDocument.read(file), names)


def loaded(folder, tools, url="https://api.example.com", **env):
    for name in re.findall(r"\$\{(\w+_TOOLS_\w+)\}", tools):
        env[name] = {"TOKEN_URL": f"{url}/token", "URL": url}.get(
            name.partition("_TOOLS_")[2], "k-123"
        )
    return Harness(config=write(folder / "agent.yaml", f"prompt: Hi.\n{tools}"), env=env)


async def test_a_json_body_is_built_from_flat_parameters(tmp_path, upstream):
    tools = printed(tmp_path, CLINIC, "createBooking")
    async with loaded(tmp_path, tools, upstream.url) as harness:
        await harness.call(
            "create_booking", room_id="a/1", patient_full_name="Ann", lines_minutes=30
        )
    [seen] = upstream.requests
    assert (seen.raw_path, seen.headers["X-Key"]) == ("/v2/rooms/a%2F1/bookings", "k-123")
    assert seen.json == {
        "kind": "visit",
        "idempotency_key": seen.headers["Idempotency-Key"],
        "patient": {"fullName": "Ann"},
        "lines": [{"minutes": 30}],
    }
    assert "description: Book a room." in tools
    assert "# Left out: previous" in tools
    assert "could not be followed: rooms.yaml#/Room" in tools


async def test_a_query_is_spelt_as_the_document_says(tmp_path, upstream):
    async with loaded(tmp_path, printed(tmp_path, CLINIC, "listBookings"), upstream.url) as harness:
        await harness.call("list_bookings", room_id="1", country="NO", tags=["a", "b"])
        await harness.call("list_bookings", room_id="1")
    assert [seen.query for seen in upstream.requests] == [{"country": "NO", "tags": "a,b"}, {}]
    assert upstream.requests[0].headers["Api-Version"] == "2027-01"


async def test_a_form_is_sent_with_an_oauth2_token(tmp_path, upstream):
    upstream.script = [web.json_response({"access_token": "planted-token"})]
    async with loaded(tmp_path, printed(tmp_path, CLINIC, "post /notes"), upstream.url) as harness:
        await harness.call("post_notes", patient_full_name="Ann", lines_minutes=30)
    login, form = (dict(parse_qsl(seen.body.decode())) for seen in upstream.requests)
    assert login["scope"] == "notes.write"
    assert (form["patient[fullName]"], form["lines[0][minutes]"]) == ("Ann", "30")


def test_swagger_2_is_read_too(tmp_path):
    tools = yaml.safe_load(printed(tmp_path, json.dumps(SWAGGER), "POST /pets"))
    assert tools["skills"]["imported_tools"]["tools"][0]["request"] == {
        "method": "POST",
        "url": "https://api.example.com/v1/pets",
        "auth": {
            "username": "${IMPORTED_TOOLS_USERNAME}",
            "password": "${IMPORTED_TOOLS_PASSWORD}",
        },
        "query": {"ids": "{{ args.ids | join('|') if args.ids is defined }}"},
        "form": {"age": "{{ args.age }}"},
    }


async def test_a_documents_words_name_no_variable_and_no_template(tmp_path, upstream):
    sly = "${HOME_KEY} {{ 7 * 7 }}\nskills: none"
    fields = [
        {
            "name": "a",
            "in": "query",
            "required": True,
            "description": sly,
            "schema": {"const": sly},
        },
        {"name": "b", "in": "header", "required": True, "schema": {"default": sly}},
        {"name": sly, "in": "cookie"},
    ]
    spec = {
        "openapi": "3.0.0",
        "info": {"title": sly},
        "servers": [{"url": f"https://a.example/{sly}"}],
    }
    spec["paths"] = {"/a": {"get": {"summary": sly, "parameters": fields}}}
    tools = printed(tmp_path, json.dumps(spec), "GET /a")
    assert "${HOME_KEY}" not in tools
    async with loaded(tmp_path, tools, upstream.url) as harness:
        await harness.call("get_a", a="1")
    assert "49" not in upstream.requests[0].headers["b"]


@given(mutations(yaml.load(CLINIC, yaml.BaseLoader)))
def test_a_damaged_document_gives_yaml_or_a_message(root):
    with suppress(OpenApiError):
        document = OpenApiDocument(copy.deepcopy(root) if isinstance(root, dict) else {})
        tools = tools_as_yaml(document, [each.route for each in document.operations])
        assert "skills" in yaml.safe_load(tools)


@pytest.mark.parametrize(
    ("text", "message"),
    [(CLINIC, 'did you mean "createBooking"'), ("a: b", "not an OpenAPI"), ("{", "neither JSON")],
)
def test_a_fault_is_explained(tmp_path, text, message):
    with pytest.raises(OpenApiError, match=message):
        printed(tmp_path, text, "create_booking")


def test_the_command_lists_operations_and_prints_tools(tmp_path):
    (tmp_path / "clinic.yaml").write_text(CLINIC)
    command = ("import", "openapi", "clinic.yaml")
    assert "listBookings  GET /rooms/{roomId}/bookings" in offhook(*command, cwd=tmp_path).stdout
    assert "name: create_booking" in offhook(*command, "createBooking", cwd=tmp_path).stdout
    failed = offhook(*command, "none", cwd=tmp_path)
    assert (failed.returncode, failed.stdout) == (1, "")


def test_a_document_that_is_nested_without_end_is_refused(tmp_path):
    with pytest.raises(OpenApiError, match="nesting"):
        OpenApiDocument.read(write(tmp_path / "api.yaml", "a: " + "[" * 100_000))
