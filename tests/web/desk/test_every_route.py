"""Every route of the console and the API, found from the router, as a front-desk user tries it."""

import asyncio
import re
from itertools import product

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from offhook.web.routing import add_routes_for, build_application
from tests.support.businesses import ANA, HIRE, RIVAL_CALLER, RIVAL_WORD, WEEK, api
from tests.support.server import ADMIN, PASSWORD

OPEN = re.compile(r"/health|/ready|/console/(login|logout|static/.*)|/api/feeds/.*")
ADMIN_ONLY = re.compile(r"/metrics|/console/(url|playground.*)")
SECRETS = (RIVAL_WORD, RIVAL_CALLER[1:], "555-0188", PASSWORD, ADMIN[1])


@pytest.fixture(scope="module")
def routes():
    app = build_application(None)
    for path in ("/api", "/console"):
        asyncio.run(add_routes_for(app, path))
    found = [(m, route) for route in iter_route_contexts(app.routes) for m in route.methods]
    assert len(found) > 30
    return found


def query_names(dependant):
    own = {field.alias for field in dependant.query_params}
    return own.union(*map(query_names, dependant.dependencies))


def attempts(route, agent):
    """Yield paths and values that aim at each thing of this agent's, by every name in use."""
    things = f"call-{agent}", f"item-{agent}"
    for id, name, named in product(things, ("hires", "cancel", "regular"), (agent, "joy", "")):
        values = {"id": id, "agent": named, "skill": "vans", "name": name, "view": "hires"}
        values |= {"action": name, "call_id": things[0], "call": things[0], "item": things[1]}
        values |= {"row": "Red-203103040900", "day": HIRE["start"][:10], **WEEK}
        path = route.path_format.format_map(
            {n: values.get(n) or "x" for n in route.param_convertors}
        )
        wanted = query_names(route.dependant)
        yield path, {k: v for k, v in values.items() if k in wanted}, values


def walk(shop, routes, auth, agent, methods=("GET", "POST")):
    with httpx.Client(base_url=shop.base, auth=auth, headers={"origin": shop.base}) as browser:
        for method, route in routes:
            tried = set()
            for path, query, values in attempts(route, agent) if method in methods else ():
                body = {}
                if method == "POST" and "/actions/" in path and path.startswith("/api"):
                    body = {"json": {key: values[key] for key in ("row", "call_id")}}
                elif method == "POST" and path.startswith("/console"):
                    body = {"data": values}
                # Ana may cancel Joy's hire, whose row has the same id, but other tests need it.
                if method == "POST" and (values["agent"], values["name"]) == ("joy", "cancel"):
                    continue
                if (key := str((path, query, body))) not in tried:
                    tried.add(key)
                    yield route.path, browser.request(method, path, params=query, **body)


def rivals_state(shop):
    paths = "/inbox?agent=rival&status=all", "/calls/call-rival", "/agents/rival/feeds"
    exported = shop.cli("data", "export", "--agent", "rival").stdout
    return [api(shop, "GET", path).raise_for_status().json() for path in paths], exported


def test_a_front_desk_user_sees_and_changes_nothing_of_another_business(shop, routes):
    before = rivals_state(shop)
    tokens = [feed["url"].rpartition("/")[2] for feed in before[0][2]["items"]]
    for path, reply in walk(shop, routes, ANA, "rival"):
        assert reply.status_code < 500, reply.url
        assert not [word for word in (*SECRETS, *tokens) if word in reply.text], reply.url
        assert reply.status_code == 403 or not ADMIN_ONLY.fullmatch(path), reply.url
    assert rivals_state(shop) == before


@pytest.mark.parametrize(
    ("login", "agent", "word"), [(ADMIN, "rival", RIVAL_WORD), (ANA, "joy", "Joyful")]
)
def test_the_same_walk_shows_a_business_to_those_who_may_see_it(shop, routes, login, agent, word):
    replies = walk(shop, routes, login, agent, ["GET"])
    showing = {path for path, reply in replies if word in reply.text and reply.is_success}
    assert showing >= {"/console", "/console/calls", "/console/call", "/console/view"}
    assert showing >= {"/api/v1/calls", "/api/v1/calls/{id:path}", "/api/v1/inbox"}
    assert showing >= {"/api/v1/inbox/{id}", "/api/v1/agents/{agent}/skills/{skill}/views/{name}"}


def test_nothing_but_the_open_routes_answers_without_a_login(shop, routes):
    for path, reply in walk(shop, routes, None, "joy"):
        assert reply.status_code == 401 or OPEN.fullmatch(path), reply.url
        assert "Joyful" not in reply.text
