import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx
import pytest
from fastapi import FastAPI

from offhook import ConfigError, Offhook
from tests.support import clinic
from tests.support.clinic import effects
from tests.support.oracle import ai_of
from tests.support.phone import Phone, client, swaig_body
from tests.support.server import ADMIN, offhook, write
from tests.support.waiting import wait_for

ON, OFF = "prompt: a\nskills: [math, joke]\n", "prompt: a\nskills: [math]\n"


def save_in_place(folder, text, _):
    write(folder / "agent.yaml", text)


def replace_as_an_editor(folder, text, _):
    (folder / "agent.yaml").rename(folder / "agent.yaml~")
    write(folder / ".agent.yaml.new", text).rename(folder / "agent.yaml")


def swap_as_kubernetes(folder, text, turn):
    write(folder / f"..{turn}/agent.yaml", text)
    for name, target in (("..data", f"..{turn}"), ("agent.yaml", "..data/agent.yaml")):
        if turn == 0 or name == "..data":
            (folder / "..next").symlink_to(target)
            (folder / "..next").rename(folder / name)


@pytest.mark.parametrize("save", [save_in_place, replace_as_an_editor, swap_as_kubernetes])
def test_a_skill_toggles_under_load_with_no_failed_request(serve, tmp_path, save):
    server = serve(ON)
    phone, done = server.dial(), threading.Event()

    def keep_calling():
        for _ in range(20_000):
            assert server.dial().says("calculate", expression="1") == "The answer is 1."
            if done.is_set():
                return

    with ThreadPoolExecutor(2) as pool:
        callers = [pool.submit(keep_calling) for _ in range(2)]
        try:
            for turn, text in enumerate([OFF, ON, OFF]):
                save(tmp_path, text, turn)
                wait_for(lambda on=text == ON: ("tell_joke" in server.dial().tools) == on)
        finally:
            done.set()
        for caller in callers:
            caller.result()
    assert phone.says("tell_joke") == "The tool tell_joke is no longer available."


def test_a_bad_edit_changes_nothing_and_drop_ins_and_env_files_reload(serve, tmp_path):
    server = serve(clinic.YAML, files=clinic.FILES)
    write(tmp_path / "agent.yaml", clinic.YAML + "greeting: ${WELCOME}\n")
    wait_for(lambda: "agent.yaml:5: WELCOME is not set" in server.log)
    assert server.dial().says("note", field="a", value="b") == "Noted."

    write(tmp_path / ".env", "WELCOME=Hello there")
    wait_for(lambda: server.dial().ai["params"].get("static_greeting") == "Hello there")
    write(tmp_path / "skills/clinic.py", clinic.SKILL.replace("Noted.", "Saved."))
    wait_for(lambda: server.dial().says("note", field="a", value="b") == "Saved.")


def test_sigterm_lets_requests_finish_and_then_cleans_up(serve, tmp_path):
    server = serve("prompt: a\nskills: {clinic: {description: Traced.}}", files=clinic.FILES)
    phone = server.dial()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(phone.says, "block", seconds=1)
        wait_for(lambda: "blocking" in effects(tmp_path))
        assert server.stop() == 0
    assert slow.result() == "Woke."
    assert effects(tmp_path) == ["setup", "blocking", "cleanup"]
    assert server.record(phone.call_id)["tool_calls"][0]["outcome"] == "ok"


def test_generated_secrets_are_shared_kept_and_never_logged(replica):
    unset = {"SWML_BASIC_AUTH_PASSWORD": None, "OFFHOOK_ADMIN_PASSWORD": None}
    one, two = replica(env=unset, wait=False), replica(None, env=unset, wait=False)
    one.wait(), two.wait()
    printed = one.cli("url").stdout
    password, admin = re.search(r"signalwire:(\w+)@.*password: (\w+)", printed, re.DOTALL).groups()
    phone = Phone(f"http://signalwire:{password}@127.0.0.1:{one.port}")
    one.stop()

    assert phone.says("count", via=two) == "1"
    assert client.get(f"{two.base}/metrics", auth=("admin", admin)).is_success
    assert one.start().cli("url").stdout == printed
    assert "offhook url" in one.log
    assert password not in one.log
    assert admin not in one.log


def test_metrics_add_up_across_workers_and_no_caller_picks_a_label(serve, tmp_path):
    server = serve(clinic.YAML, "--workers", 2, files=clinic.FILES)
    phone = server.dial()
    for name, arguments in [("book", {"slot": "a"}), ("invented", {})] * 20:
        body = swaig_body(phone.call_id, name, arguments)
        client.post(phone.swaig_url, json=body, headers={"connection": "close"})

    def scrape():
        text = client.get(f"{server.base}/metrics", auth=ADMIN).text
        return (
            'offhook_requests_total{agent="agent",route="/swaig",status="200"} 40.0' in text
            and text
        )

    text = wait_for(scrape)
    assert 'offhook_duplicates_stopped_total{agent="agent",tool="book"} 19.0' in text
    assert 'offhook_tool_seconds_count{agent="agent",tool="book"} 20.0' in text
    assert 'offhook_outbox_depth{status="pending"} 0.0' in text
    assert "invented" not in text
    assert len(effects(tmp_path)) == 1
    assert server.stop() == 0


def test_workers_follow_an_edit_to_the_env_file(serve, tmp_path):
    server = serve("prompt: Say ${WORD}", "--workers", 2, files={".env": "WORD=before"})
    write(tmp_path / ".env", "WORD=after")
    wait_for(lambda: "Say after" in client.get(server.url).text)


HAND_OVER = """
from offhook import Call, Skill, SwaigFunctionResult, tool

class Desk(Skill):
    @tool
    async def hand_over(self, call: Call):
        return SwaigFunctionResult().transfer(call.agent.url_of("sales"))
"""


@pytest.fixture
def folder(serve):
    files = {
        "skills/desk.py": HAND_OVER,
        "desk.yaml": "prompt: a\nskills: [desk, clinic]",
        "sales.yaml": clinic.YAML,
        "broken.yaml": "prompt: [",
    }
    return serve(None, ".", files=clinic.FILES | files)


def hand_over(phone):
    return phone.call("hand_over")["action"][0]["SWML"]["sections"]["main"][0]["transfer"]["dest"]


def test_the_agents_of_a_folder_share_no_credentials_or_state(folder):
    desk = folder.dial("/desk/")
    desk.call("count")
    at_sales = desk.swaig_url.replace("/desk/", "/sales/")
    assert client.post(at_sales, json=swaig_body(desk.call_id, "count")).status_code == 401
    assert Phone(hand_over(desk), desk.call_id).says("count") == "1"


def test_a_handoff_url_opens_only_that_agents_document_for_that_call(folder):
    desk = folder.dial("/desk/")
    handoff = hand_over(desk)
    for url, body in (
        (handoff, {"call": {"call_id": "another"}}),
        (handoff.replace("/sales", "/desk"), {"call_id": desk.call_id}),
        (f"{handoff}/swaig", swaig_body(desk.call_id, "count")),
    ):
        assert client.post(url, json=body).status_code == 401


def test_a_folder_serves_agents_that_come_and_go(folder, tmp_path):
    assert client.get(f"{folder.url}/broken").status_code == 404
    write(tmp_path / "broken.yaml", ON)
    write(tmp_path / "new.yml", ON)
    (tmp_path / "sales.yaml").unlink()
    for name, status in (("broken", 200), ("new", 200), ("sales", 404)):
        wait_for(lambda n=name, s=status: client.get(f"{folder.url}/{n}").status_code == s)


def test_a_fault_at_start_is_a_plain_message(serve, tmp_path):
    taken = offhook("serve", "--port", serve(ON).port, cwd=tmp_path)
    assert (taken.returncode, "Address already in use" in taken.stderr) == (1, True)
    write(tmp_path / "bad.yaml", "promt: a")
    broken = offhook("serve", "bad.yaml", "--port", 0, cwd=tmp_path)
    assert (broken.returncode, broken.stderr.startswith("bad.yaml:1: ")) == (1, True)


@asynccontextmanager
async def mounted(folder, app):
    """Run an agent at /phone of this app, and give it with a client of the app."""
    env = {"OFFHOOK_DATA_DIR": str(folder / "data"), "SWML_BASIC_AUTH_PASSWORD": "mounted-1"}
    agent = Offhook({"prompt": "a", "skills": ["math"]}, env=env)
    agent.mount(app, "/phone")
    browser = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://site")
    async with app.router.lifespan_context(app), browser:
        yield agent, browser


async def webhook_and_tools(browser, path="/phone"):
    swaig = ai_of((await browser.get(path, auth=("signalwire", "mounted-1"))).json())["SWAIG"]
    return swaig["defaults"]["web_hook_url"], [f["function"] for f in swaig["functions"]]


async def test_it_mounts_under_a_path_of_another_app(tmp_path):
    async with mounted(tmp_path, FastAPI()) as (_, browser):
        for path in ("/phone", "/phone/"):
            url, names = await webhook_and_tools(browser, path)
            assert (url.endswith("@site/phone/swaig"), names) == (True, ["calculate"])
        assert (await browser.get("/phone/ready/")).status_code == 200


async def test_the_other_apps_own_lifespan_still_runs(tmp_path):
    started = []

    @asynccontextmanager
    async def own_lifespan(_):
        started.append(True)
        yield

    async with mounted(tmp_path, FastAPI(lifespan=own_lifespan)):
        assert started == [True]


async def test_a_skill_is_added_while_the_agent_runs(tmp_path):
    async with mounted(tmp_path, FastAPI()) as (agent, browser):
        assert await agent.add_skill(agent.registry.create("joke"), id="fun") == "fun"
        url, names = await webhook_and_tools(browser)
        assert names == ["calculate", "tell_joke"]
        assert (await browser.post(url, json=swaig_body("c", "tell_joke"))).json()["response"]
        with pytest.raises(ConfigError, match="give one of them a prefix"):
            await agent.add_skill(agent.registry.create("joke"))


async def test_a_skill_is_removed_while_the_agent_runs(tmp_path):
    async with mounted(tmp_path, FastAPI()) as (agent, browser):
        await agent.add_skill(agent.registry.create("joke"), id="fun")
        assert (await agent.remove_skill("math"), await agent.remove_skill("math")) == (True, False)
        assert [skill.id for skill in agent.list_skills()] == ["fun"]
        assert (agent.has_skill("joke"), agent.has_skill("math")) == (True, False)
        assert (await webhook_and_tools(browser))[1] == ["tell_joke"]
