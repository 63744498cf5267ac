"""Two businesses on one server. All that is the rival's holds a word that Joy must never see."""

import httpx

from offhook.store import inbox
from tests.support import history
from tests.support.manual import save_examples
from tests.support.server import ADMIN, Server, write

ANA = ("ana", "front-desk-password")
RIVAL_WORD = "Zanzibar"
RIVAL_CALLER = "+12025550188"
HIRE = {"van": "Red", "start": "2031-03-04T09:00"}
WEEK = {"start": "2031-03-03T00:00:00"}

_http = httpx.Client(trust_env=False, timeout=60)


def api(server, method, path, auth=ADMIN, **options):
    return _http.request(method, f"{server.base}/api/v1{path}", auth=auth, **options)


def add_user(server, name, password, *agents):
    options = [word for agent in agents for word in ("--agent", agent)]
    done = server.cli("users", "add", name, *options, "--password-stdin", input=f"{password}\n")
    assert done.returncode == 0, done.stderr


def add_item(server, id, agent, title, call_id="", person=""):
    sql = history.connect(server.folder, server.env)
    inbox.add(sql, inbox.NewItem(id, agent, call_id, "message", title, person=person))
    sql.close()


def start(folder, env=None):
    """Each agent has a call, an inbox item and a hire, whose ids end in the agent's."""
    save_examples("staff-views.md", folder / "agents")
    words = {"joy": ("Joyful", "+12025550143"), "rival": (RIVAL_WORD, RIVAL_CALLER)}
    for agent, (word, _) in words.items():
        yaml = f"name: {word}\nprompt: {word}\ntimezone: America/Chicago\nskills: [vans]"
        write(folder / f"agents/{agent}.yaml", yaml)
    server = Server(folder, "agents", env=env).start()
    try:
        for agent, (word, caller) in words.items():
            phone = server.dial(f"/{agent}", call_id=f"call-{agent}", caller=caller)
            phone.report(post_prompt_data={"raw": f"{word} rang."}).raise_for_status()
            add_item(server, f"item-{agent}", agent, f"Ring {word}.", phone.call_id, caller)
            hire = {"arguments": HIRE | {"name": word}}
            path = f"/agents/{agent}/skills/vans/actions/add"
            api(server, "POST", path, json=hire).raise_for_status()
        add_user(server, *ANA, "joy")
    except BaseException:
        server.stop()
        raise
    return server
