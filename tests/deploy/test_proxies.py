import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.deploy.proxies import caddy, nginx
from tests.deploy.tls import Authority
from tests.support import clinic, postgres
from tests.support.phone import Phone, client
from tests.support.programs import need
from tests.support.server import ADMIN, PASSWORD, ROOT, free_port
from tests.support.waiting import wait_for

FOLDER = {
    "agents/sales.yaml": clinic.YAML,
    "agents/support.yaml": clinic.YAML,
    "agents/skills/clinic.py": clinic.SKILL,
}
LOCATION = "location / {\n        proxy_pass http://offhook;\n    }"
either_proxy = pytest.mark.parametrize("proxy", [caddy, nginx])


def dial(port, path="/"):
    return Phone(f"http://signalwire:{PASSWORD}@127.0.0.1:{port}{path}")


def whole_call(port, path="/", slot="a", **report):
    phone = dial(port, path)
    assert phone.swaig_url.endswith(f"@127.0.0.1:{port}{path.rstrip('/')}/swaig")
    phone.call("note", field="name", value="Ann")
    assert phone.says("book", slot=slot) == f"Booked {slot}."
    assert "42" in phone.says("calculate", expression="6*7")
    assert phone.report(**report).json() == {"stored": True}
    return phone


@either_proxy
def test_a_whole_call_with_a_long_report_goes_through(proxy, serve, tmp_path):
    server, port = serve(clinic.YAML, files=clinic.FILES), free_port()
    with proxy(tmp_path, port, [server]):
        phone = whole_call(port, padding="x" * 3_000_000)
    assert clinic.effects(tmp_path) == ["book a Ann"]
    assert server.record(phone.call_id)["summary"]


@pytest.mark.parametrize("prefix", ["kept by caddy", "kept", "stripped", "stripped and told"])
def test_a_folder_of_agents_works_under_a_path_prefix(prefix, serve, tmp_path):
    port = free_port()
    base = f"http://127.0.0.1:{port}/phone"
    env = {} if prefix == "stripped and told" else {"SWML_PROXY_URL_BASE": base}
    server = serve(None, "agents", files=FOLDER, env=env)
    page = (ROOT / "docs/deployment.md").read_text()
    kept, stripped = re.findall(r"```nginx\n(.*?)```", page, re.S)
    changes = {LOCATION: kept if prefix == "kept" else stripped}
    if prefix == "stripped and told":  # A location's own headers replace the server's.
        changes["proxy_http_version"] = (
            "proxy_set_header X-Forwarded-Prefix /phone; proxy_http_version"
        )
    with (
        caddy(tmp_path, port, [server])
        if prefix == "kept by caddy"
        else nginx(tmp_path, port, [server], changes=changes)
    ):
        calls = {agent: whole_call(port, f"/phone/{agent}") for agent in ("sales", "support")}
        assert client.get(f"{base}/metrics", auth=ADMIN).status_code == 200
        checked = server.cli("doctor", "agents", "--url", base)
        assert checked.returncode == 0, checked.stdout
    for agent, phone in calls.items():
        assert server.record(phone.call_id)["agent"] == agent


def test_caddy_gets_a_certificate_by_itself_and_passes_the_doctor(serve, tmp_path):
    port = free_port()
    url = f"https://localhost:{port}"
    root = tmp_path / ".local/share/caddy/pki/authorities/local/root.crt"
    server = serve("prompt: Hello.", env={"SIGNALWIRE_SIGNING_KEY": "PSK-signing-key-1"})
    with caddy(tmp_path, port, [server], url):
        wait_for(lambda: list(tmp_path.glob(".local/**/localhost.json")))
        server.env["SSL_CERT_FILE"] = str(root)
        checked = server.cli("doctor", "--url", url)
    assert checked.returncode == 0, checked.stdout
    assert "The certificate is trusted" in checked.stdout


def test_nginx_passes_the_doctor_but_not_with_its_default_body_limit(serve, tmp_path):
    authority = Authority(tmp_path)
    server = serve("prompt: Hello.", env=authority.env)

    def doctor(changes):
        port = free_port()
        with nginx(tmp_path, port, [server], authority.issue(), changes):
            return server.cli("doctor", "--url", f"https://localhost:{port}")

    assert doctor({}).returncode == 0
    assert "client_max_body_size 32m" in doctor({"client_max_body_size 32m;": ""}).stdout


def replicas(serve, database, **env):
    env |= {"OFFHOOK_DATABASE_URL": database}
    started = [serve(clinic.YAML, files=clinic.FILES, env=env, wait=False) for _ in range(2)]
    return [server.wait() for server in started]


@either_proxy
def test_a_rolling_restart_under_load_fails_no_request(proxy, serve, cluster, tmp_path):
    servers = replicas(serve, cluster.new_database(), OFFHOOK_DRAIN_SECONDS="5")
    port, done, slots = free_port(), threading.Event(), []

    def keep_calling(line):
        for count in range(20_000):
            if done.wait(0.02):
                return
            whole_call(port, slot=f"{line}-{count}")
            slots.append(f"{line}-{count}")
        raise AssertionError("the load ended before the restarts did")

    def wait_until_in_service(server):
        def served():
            return server.log.count('"/post_prompt"')

        before = served()
        wait_for(lambda: served() > before or any(line.done() for line in lines), 90)

    with proxy(tmp_path, port, servers), ThreadPoolExecutor() as pool:
        lines = [pool.submit(keep_calling, line) for line in range(6)]
        try:
            wait_until_in_service(servers[0])
            for server in servers:
                assert server.stop() == 0
                wait_until_in_service(server.start())
        finally:
            done.set()
            for line in lines:
                line.result()
    for server in servers:
        server.kill()  # Spares the wait for another drain.
    assert sorted(clinic.effects(tmp_path)) == sorted(f"book {slot} Ann" for slot in slots)


@either_proxy
def test_replicas_stay_in_service_while_the_database_is_down(proxy, serve, tmp_path):
    need(postgres.programs(), "PostgreSQL")
    with postgres.Cluster() as cluster:
        servers, port = replicas(serve, cluster.new_database()), free_port()
        cluster.stop()
        # Started now, so that its first health checks meet the outage.
        with proxy(tmp_path, port, servers):
            for _ in range(4):
                assert client.get(f"http://127.0.0.1:{port}/ready").status_code == 503
                phone = dial(port)
                assert phone.report().status_code == 503
                assert "42" in phone.says("calculate", expression="6*7")
            cluster.start()
            wait_for(lambda: all(client.get(f"{s.base}/ready").is_success for s in servers))
            wait_for(lambda: phone.report().is_success)
        for server in servers:
            server.kill()  # Spares the wait for a drain.
