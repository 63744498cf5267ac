"""The console in real Chromium."""

import shutil
from urllib.parse import urlencode

import pytest
from aiohttp import web
from playwright.sync_api import expect, sync_playwright

from tests.deploy.proxies import nginx
from tests.fakes.http import FakeHttp
from tests.support import clinic, history
from tests.support.clinic import effects
from tests.support.programs import need
from tests.support.server import ADMIN, PASSWORD, free_port
from tests.web.console.visitor import HOSTILE, PAGES

ONLY_LOOPBACK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
UNNAMED = """[...document.querySelectorAll("a, button, select, textarea, input:not([type=hidden])")]
    .filter(e => !(e.labels?.length || e.ariaLabel || (e.matches("a, button") && e.textContent)))
    .map(e => e.outerHTML)"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    need(program, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=ONLY_LOOPBACK)


@pytest.fixture
def tab(browser):
    """A logged-in tab. Its `faults` are script errors, policy violations and failed loads."""
    login = {"username": ADMIN[0], "password": ADMIN[1]}
    with browser.new_context(http_credentials=login) as context:
        tab = context.new_page()
        tab.faults, tab.requested = [], []
        tab.on("console", lambda message: tab.faults.append(message.text))
        tab.on("pageerror", lambda error: tab.faults.append(str(error)))
        tab.on("request", lambda request: tab.requested.append(request.url))
        yield tab


def press(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name, exact=True).click()


def follow(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("link", name=name).first.click()


@pytest.mark.parametrize("width", [320, 768, 1280])
def test_every_page_fits_is_labelled_and_loads_only_our_own_files(office, tab, width):
    ids = office.ids[-4], office.ids[-7], office.hostile.call_id
    calls = [f"/call?{urlencode({'id': id, 'agent': 'agent'})}" for id in ids]
    tab.set_viewport_size({"width": width, "height": 800})
    for path in (*PAGES, "/playground?tool=order", *calls):
        tab.goto(f"{office.server.base}/console{path}")
        assert tab.title().endswith("· Offhook")
        assert tab.evaluate("document.documentElement.scrollWidth") == width, path
        assert tab.evaluate(UNNAMED) == []
    expect(tab.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    assert tab.faults == []
    assert all(url.startswith(f"{office.server.base}/console") for url in tab.requested)


def test_the_policy_stops_a_script_that_got_into_a_page(office, tab):
    tab.goto(f"{office.server.base}/console")
    with tab.expect_console_message(lambda message: "Content Security Policy" in message.text):
        tab.evaluate("""document.body.append(Object.assign(
            document.createElement("script"), {text: "document.title = 'hit'"}))""")
    assert tab.title() != "hit"


def test_a_write_can_be_run_by_keyboard_alone(office, tab):
    def reach(locator):
        for _ in range(40):
            tab.keyboard.press("Tab")
            expect(tab.locator(":focus")).to_have_css("outline-style", "solid")
            if locator.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {locator}")

    def enter():
        with tab.expect_navigation():
            tab.keyboard.press("Enter")

    tab.goto(f"{office.server.base}/console")
    tab.keyboard.press("Tab")
    expect(tab.get_by_text("Skip to content")).to_be_focused()
    expect(tab.get_by_text("Skip to content")).to_be_in_viewport()
    reach(tab.get_by_role("link", name="Playground"))
    enter()
    reach(tab.get_by_role("link", name="book"))
    enter()
    reach(tab.get_by_label("slot"))
    tab.keyboard.type("Tuesday")
    enter()
    expect(tab.locator("#question")).to_be_focused()
    assert "book Tuesday None" not in effects(office.server.folder)
    reach(tab.get_by_role("button", name="Run the write"))
    enter()
    expect(tab.locator(":focus")).to_contain_text("Booked Tuesday.")


def test_the_chat_keeps_its_latest_line_and_its_field_in_view(office, tab):
    tab.goto(f"{office.server.base}/console/playground/chat")
    press(tab, "Start the call")
    for number in range(5):
        expect(tab.get_by_label("You, as the caller")).to_be_focused()
        tab.keyboard.type(f"Line {number}")
        with tab.expect_navigation():
            tab.keyboard.press("Enter")
    expect(tab.get_by_text("You said: Line 4")).to_be_in_viewport()
    expect(tab.get_by_label("You, as the caller")).to_be_in_viewport()
    assert tab.faults == []


def test_the_url_can_be_copied(office, tab):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(f"{office.server.base}/console")
    press(tab, "Show with password")
    tab.get_by_role("button", name="Copy").click()
    expect(tab.get_by_role("button")).to_have_text("Copied")
    assert tab.evaluate("navigator.clipboard.readText()") == f"{office.server.url}/"


def test_another_sites_page_can_neither_post_nor_frame(office, tab):
    console = f"{office.server.base}/console"
    html = f"""<iframe src="{console}"></iframe>
        <form method="post" action="{console}/url"><button>Win</button></form>"""

    async def other_site(request, seen):
        return web.Response(text=html, content_type="text/html")

    tab.goto(console)
    with FakeHttp(other_site) as site:
        tab.goto(site.url)
        assert "Overview" not in tab.frames[1].content()
        press(tab, "Win")
    expect(tab.get_by_role("heading")).to_have_text("Forbidden")
    assert PASSWORD not in tab.content()


@pytest.mark.parametrize("upstream", ["offhook", "offhook/"], ids=["kept", "stripped"])
def test_it_all_works_under_a_proxys_prefix_with_two_workers(upstream, serve, tab, tmp_path):
    port = free_port()
    base = f"http://127.0.0.1:{port}/phone"
    history.fill(tmp_path, 60, agents=["desk"])
    files = clinic.FILES | {"desk.yaml": clinic.YAML}
    server = serve(None, ".", "--workers", 2, files=files, env={"SWML_PROXY_URL_BASE": base})
    changes = {"location / ": "location /phone/ ", "http://offhook;": f"http://{upstream};"}
    with nginx(tmp_path, port, [server], changes=changes):
        tab.goto(f"{base}/console/")
        press(tab, "Show with password")
        expect(tab.locator("#url")).to_contain_text(f":{port}/phone/desk")
        follow(tab, "Calls")
        follow(tab, "Older")
        tab.get_by_label("Status").select_option("Delivery failing")
        press(tab, "Search")
        tab.locator("tbody tr").click()
        expect(tab.get_by_role("button", name="Send again")).to_be_visible()
        follow(tab, "Playground")
        follow(tab, "book")
        tab.get_by_label("slot").fill("Monday")
        press(tab, "Review and run")
        press(tab, "Run the write")
        expect(tab.locator(".reply")).to_have_text("Booked Monday.")
        follow(tab, "SWML")
        expect(tab.locator("#swml")).to_contain_text(f"{base}/desk/swaig")
    assert tab.faults == []
    assert all(url.startswith(f"{base}/console") for url in tab.requested)
