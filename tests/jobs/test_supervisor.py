from tests.support.phone import client
from tests.support.server import write
from tests.support.waiting import wait_for

FAULTS = '''
    from pathlib import Path

    from offhook import Skill
    from offhook.loading.reloader import Reloader
    from offhook.store import agents, jobs

    def break_on_request(owner, name):
        sound = getattr(owner, name)

        def faulty(*arguments, **options):
            if Path("broken").exists():
                raise RuntimeError(f"planted in {name}")
            return sound(*arguments, **options)

        setattr(owner, name, faulty)

    break_on_request(jobs, "look_ahead")
    break_on_request(Reloader, "_look")
    break_on_request(agents, "unseen_since")

    class Faults(Skill):
        """Breaks the jobs, reload and retention tasks while a file exists."""
'''


def test_a_crashed_task_is_logged_shown_by_ready_and_restarted(serve, upstream, tmp_path):
    yaml = f"prompt: a\nskills: [faults]\ndeliver: [{{webhook: {{url: '{upstream.url}'}}}}]"
    server = serve(yaml, files={"skills/faults.py": FAULTS, "broken": ""})
    ready = f"{server.base}/ready"
    wait_for(
        lambda: set(client.get(ready).json().get("tasks", ())) == {"jobs", "reload", "retention"}
    )
    assert client.get(ready).status_code == 503
    wait_for(
        lambda: all(f"planted in {n}" in server.log for n in ("look_ahead", "_look", "unseen"))
    )
    server.dial().report()

    (tmp_path / "broken").unlink()
    write(tmp_path / "agent.yaml", yaml.replace("prompt: a", "prompt: Edited."))
    wait_for(lambda: upstream.requests and "config loaded" in server.log)
    wait_for(lambda: client.get(ready).is_success, 60)
