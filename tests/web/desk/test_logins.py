"""The login page, sessions, the commands for users, and the brake on guessing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from offhook.store.login_attempts import MOST_GUESSES
from tests.support import history
from tests.support.businesses import ANA, add_user, api
from tests.support.phone import client
from tests.support.server import ADMIN

YAML = "prompt: Hello."


def browser(server):
    headers = {"accept": "text/html", "origin": server.base}
    return httpx.Client(base_url=server.base, headers=headers, trust_env=False, timeout=60)


def log_in(tab, login, **query):
    return tab.post("/console/login", data={"name": login[0], "password": login[1]}, params=query)


def is_in(tab):
    return tab.get("/console/no-such-page").status_code == 404


def guess(server, name, password, address="192.0.2.1"):
    headers = {"x-forwarded-for": address}
    return api(server, "GET", "/agents", (name, password), headers=headers).status_code


def test_a_browser_logs_in_and_comes_back_to_the_page_that_it_wanted(shop):
    with browser(shop) as tab:
        form = tab.get("/console/calls?q=a+b", follow_redirects=True)
        assert (form.url.path, "www-authenticate" in form.headers) == ("/console/login", False)
        done = log_in(tab, ADMIN, next=form.url.params["next"])
        assert str(done.next_request.url) == f"{shop.base}/console/calls?q=a+b"
        assert tab.send(done.next_request).status_code == 200


@pytest.mark.parametrize(
    "next", ["//elsewhere.example", "https://a.example", "/../..", "\\a", "\n"]
)
def test_logging_in_never_leads_out_of_the_console(shop, next):
    with browser(shop) as tab:
        assert log_in(tab, ADMIN, next=next).next_request.url == f"{shop.base}/console"


def test_a_wrong_name_and_a_wrong_password_get_the_same_words(shop):
    with browser(shop) as tab:
        one, other = log_in(tab, ("ana", "wrong")), log_in(tab, ("bea", "wrong"))
        assert one.text == other.text.replace('"bea"', '"ana"')
        assert (one.status_code, "is wrong" in one.text, is_in(tab)) == (403, True, False)


def test_a_name_may_be_typed_as_a_phone_types_it(shop):
    with browser(shop) as tab:
        log_in(tab, ("Ana ", ANA[1]))
        assert is_in(tab)


def test_the_cookie_is_hidden_from_scripts_and_is_secure_over_https(shop):
    with browser(shop) as tab:
        plain = log_in(tab, ANA).headers["set-cookie"]
        tab.headers.update({"origin": "https://desk.example", "sec-fetch-site": "same-origin"})
        assert "Secure" in log_in(tab, ANA).headers["set-cookie"]
    assert ("HttpOnly" in plain, "SameSite=lax" in plain, "Secure" in plain) == (True, True, False)


def test_another_site_cannot_log_a_browser_in(shop):
    with browser(shop) as tab:
        tab.headers["origin"] = "https://elsewhere.example"
        assert "set-cookie" not in log_in(tab, ANA).headers


def test_logging_out_ends_the_session_for_a_copy_of_its_cookie_too(shop):
    with browser(shop) as tab, browser(shop) as copy:
        log_in(tab, ANA)
        copy.cookies.update(tab.cookies)
        assert is_in(copy)
        tab.post("/console/logout")
        assert not is_in(copy)


def test_a_session_runs_out(shop):
    with browser(shop) as tab, closing(history.connect(shop.folder)) as sql:
        log_in(tab, ANA)
        sql.run("UPDATE sessions SET expires_at = expires_at - 14 * 86400")
        assert not is_in(tab)


def test_neither_a_password_nor_a_session_is_stored_or_logged(shop):
    with browser(shop) as tab, closing(history.connect(shop.folder)) as sql:
        log_in(tab, (ANA[1], "typed in the wrong field"))
        token = log_in(tab, ANA).cookies["offhook_session"]
        stored = str([sql.run(f"SELECT * FROM {t}") for t in ("users", "sessions", "skill_data")])
    assert "$argon2id$" in stored
    assert not [word for word in (token, ANA[1]) if word in stored + shop.log]


def test_a_new_password_and_a_removal_take_effect_at_once(shop):
    add_user(shop, "cy", "first-pässword", "joy")
    feed = api(shop, "GET", "/agents/joy/feeds", ("cy", "first-pässword")).json()["items"][0]["url"]
    with browser(shop) as tab:
        log_in(tab, ("cy", "first-pässword"))
        assert is_in(tab)
        shop.cli("users", "password", "cy", "--password-stdin", input="second-password\r\n")
        assert (is_in(tab), guess(shop, "cy", "first-pässword")) == (False, 401)
        log_in(tab, ("cy", "second-password"))
        assert is_in(tab)
        assert "new addresses" in shop.cli("users", "remove", "cy").stdout
        assert (is_in(tab), guess(shop, "cy", "second-password")) == (False, 401)
    assert client.get(feed).status_code == 404
    assert "cy" not in shop.cli("users", "list").stdout


@pytest.mark.parametrize(
    ("name", "password", "words"),
    [
        ("ANA", "long-enough", "already a user"),
        ("Admin", "long-enough", "built in"),
        ("a:b", "long-enough", "letters, digits"),
        ("di", "short", "8 to"),
    ],
)
def test_a_user_who_could_not_log_in_is_not_added(shop, name, password, words):
    done = shop.cli("users", "add", name, "--agent", "joy", "--password-stdin", input=password)
    assert (done.returncode, words in done.stderr) == (1, True)


def test_one_stale_password_never_sets_the_brake(shop):
    assert {guess(shop, "ana", "stale") for _ in range(MOST_GUESSES + 2)} == {401}
    assert guess(shop, *ANA) == 200


def test_a_stranger_cannot_lock_the_admin_out_of_a_familiar_address(serve):
    server = serve(YAML)
    assert guess(server, *ADMIN, "198.51.100.7") == 200
    assert [guess(server, "admin", f"guess-{n}") for n in range(14)][-1] == 429
    assert guess(server, *ADMIN) == 429
    assert guess(server, *ADMIN, "198.51.100.7") == 200
    with closing(history.connect(server.folder)) as sql:
        sql.run("UPDATE skill_data SET expires_at = expires_at - 15 * 60")
    assert guess(server, *ADMIN) == 200


def test_replicas_share_sessions_and_the_brake(serve, database_env):
    servers = serve(YAML, env=database_env), serve(env=database_env)
    add_user(servers[0], *ANA, "agent")
    with browser(servers[0]) as first, browser(servers[1]) as second:
        log_in(first, ANA)
        second.cookies.update(first.cookies)
        assert is_in(second)

    def from_anywhere(n):
        return guess(servers[n % 2], "ana", f"guess-{n}", f"192.0.2.{n}")

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(from_anywhere, range(30)))
    # Two guesses share a fingerprint, and so count as one, about once in 1,000 runs.
    assert statuses.count(401) in (MOST_GUESSES, MOST_GUESSES + 1)
    refused = api(servers[1], "GET", "/agents", ANA, headers={"x-forwarded-for": "192.0.2.99"})
    assert (refused.status_code, int(refused.headers["retry-after"]) > 800) == (429, True)
    servers[0].cli("users", "password", "ana", "--password-stdin", input=ANA[1])
    assert guess(servers[1], *ANA) == 200
