"""These tests use the console in real Chromium."""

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
from tests.web.console import salon
from tests.web.console.salon import tell_staff
from tests.web.console.visitor import HOSTILE, PAGES, visit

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
    # The headless shell is the same engine, without the windows that take half of the time.
    builds = map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome"))
    program = next(filter(None, builds), None)
    need(program, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=ONLY_LOOPBACK)


@pytest.fixture
def tab(browser):
    """A tab. Its `faults` are script errors, policy violations and failed loads."""
    with browser.new_context() as context:
        tab = context.new_page()
        tab.faults, tab.requested = [], []
        tab.on("console", lambda message: tab.faults.append(message.text))
        tab.on("pageerror", lambda error: tab.faults.append(str(error)))
        tab.on("request", lambda request: tab.requested.append(request.url))
        yield tab


def log_in(tab, address):
    """Open a page as the admin, by way of the login form."""
    tab.goto(address)
    tab.get_by_label("Name").fill(ADMIN[0])
    tab.get_by_label("Password").fill(ADMIN[1])
    press(tab, "Log in")


def look_again(tab):
    """Have the page catch up now, as it does when its tab is shown again."""
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def reach(tab, locator):
    """Press Tab until this element has the focus, which can be seen at every stop."""
    for _ in range(40):
        tab.keyboard.press("Tab")
        expect(tab.locator(":focus")).to_have_css("outline-style", "solid")
        if locator.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {locator}")


def enter(tab):
    with tab.expect_navigation():
        tab.keyboard.press("Enter")


def check_page(tab, width):
    assert tab.title().endswith("· Offhook")
    assert tab.evaluate("document.documentElement.scrollWidth") == width, tab.url
    assert tab.evaluate(UNNAMED) == []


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
    log_in(tab, f"{office.server.base}/console")
    for path in (*PAGES, "/playground?tool=order", *calls):
        tab.goto(f"{office.server.base}/console{path}")
        check_page(tab, width)
    expect(tab.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    assert tab.faults == []
    assert all(url.startswith(f"{office.server.base}/console") for url in tab.requested)


@pytest.mark.parametrize("width", [320, 1280])
def test_a_skills_pages_fit_and_are_labelled(shop, tab, width):
    long = {"name": "W" * 90, "stylist": "Ana", "at": "10:00", "day": "2027-06-01"}
    visit(shop).follow("Diary").press("Add", **long)
    tab.set_viewport_size({"width": width, "height": 800})
    log_in(tab, f"{shop.base}/console/view?skill=salon&name=diary&day=2027-06-01")
    for link in ("WWW", "Week", "Parcels", "Subscribe"):
        check_page(tab, width)
        follow(tab, link)
    check_page(tab, width)
    assert tab.faults == []


def test_on_a_phone_the_number_and_what_to_do_come_first(shop, tab):
    phone = shop.dial()
    phone.call("book_visit", full_name="Kofi Eze", day="Monday")
    phone.report()
    tab.set_viewport_size({"width": 375, "height": 667})
    log_in(tab, f"{shop.base}/console/call?id={phone.call_id}&agent=agent")
    number = tab.get_by_role("link", name="Call (202) 555-0143")
    for first in (tab.get_by_role("heading", name="Kofi Eze"), number, tab.locator(".item h2")):
        expect(first).to_be_in_viewport(ratio=1)
    assert number.bounding_box()["height"] >= 44


def test_the_inbox_follows_without_disturbing_a_note_that_is_being_typed(serve, tab):
    server = serve(salon.YAML, files=salon.FILES)
    for title in ("First", "Second", "Third"):
        tell_staff(server.dial(), title)
    tab.set_viewport_size({"width": 375, "height": 500})
    log_in(tab, f"{server.base}/console")
    titles, note = (
        tab.locator(".item h2"),
        tab.locator(".item", has_text="Second").get_by_label("Note"),
    )
    note.click()
    tab.keyboard.type("Rang ba")
    place = note.bounding_box()["y"]

    tell_staff(server.dial(), "Fourth")
    expect(titles).to_have_text(["Fourth", "Third", "Second", "First"])
    expect(tab).to_have_title("(4) Inbox · Offhook")
    assert note.bounding_box()["y"] == pytest.approx(place, abs=1)

    for title in ("Second", "Third"):
        visit(server).within(".item", title).press("Done")
    look_again(tab)
    expect(titles).to_have_text(["Fourth", "Second", "First"])
    tab.keyboard.type("ck")
    expect(note).to_have_value("Rang back")
    assert tab.faults == []


def test_a_call_and_the_list_follow_the_call_and_keep_what_is_unfolded(shop, tab):
    log_in(tab, f"{shop.base}/console/calls")
    tab.get_by_role("searchbox").fill("half a wo")
    phone = shop.dial(caller="+13125550155")
    phone.call("save_info", full_name="Grace Novak")
    expect(tab.get_by_role("link", name="Grace Novak")).to_be_visible()
    expect(tab.get_by_role("searchbox")).to_have_value("half a wo")

    follow(tab, "Grace Novak")
    tab.locator(".step summary").click()
    phone.report(post_prompt_data={"raw": "Grace wants a trim."}, swaig_log=[])
    expect(tab.get_by_text("Grace wants a trim.")).to_be_visible()
    expect(tab.locator(".step .reply")).to_be_visible()
    followed = tab.locator("main").text_content()
    tab.reload()
    assert tab.locator("main").text_content() == followed
    assert tab.faults == []


def test_a_page_says_when_it_cannot_follow_and_logging_out_ends_the_login(shop, tab):
    log_in(tab, f"{shop.base}/console")
    warning = tab.get_by_text("This page is not being updated")
    for is_offline in (True, False):
        tab.context.set_offline(is_offline)
        look_again(tab)
        expect(warning).to_be_visible(visible=is_offline)

    other = tab.context.new_page()
    other.goto(f"{shop.base}/console/calls")
    press(other, "Log out")
    look_again(tab)
    expect(warning).to_be_visible()
    follow(tab, "Reload")
    expect(tab.get_by_role("heading")).to_have_text("Log in")


@pytest.mark.parametrize("has_scripts", [True, False])
def test_an_item_is_resolved_by_keyboard_alone(shop, browser, has_scripts):
    title = f"By keyboard, {has_scripts}"
    tell_staff(shop.dial(), title)
    with browser.new_context(java_script_enabled=has_scripts) as context:
        tab = context.new_page()
        log_in(tab, f"{shop.base}/console")
        tab.keyboard.press("Tab")
        tab.keyboard.press("Enter")
        reach(tab, tab.locator(".item", has_text=title).get_by_label("Note"))
        tab.keyboard.type("Rang back.")
        enter(tab)
        expect(tab.get_by_text(title)).to_have_count(0)
        reach(tab, tab.get_by_role("link", name="Done"))
        enter(tab)
        expect(tab.locator(".item", has_text=title)).to_contain_text("Rang back.")


def test_the_policy_stops_a_script_that_got_into_a_page(office, tab):
    log_in(tab, f"{office.server.base}/console")
    with tab.expect_console_message(lambda message: "Content Security Policy" in message.text):
        tab.evaluate("""document.body.append(Object.assign(
            document.createElement("script"), {text: "document.title = 'hit'"}))""")
    assert tab.title() != "hit"


def test_a_write_can_be_run_by_keyboard_alone(office, tab):
    log_in(tab, f"{office.server.base}/console")
    tab.keyboard.press("Tab")
    expect(tab.get_by_text("Skip to content")).to_be_focused()
    expect(tab.get_by_text("Skip to content")).to_be_in_viewport()
    reach(tab, tab.get_by_role("link", name="Playground"))
    enter(tab)
    reach(tab, tab.get_by_role("link", name="book"))
    enter(tab)
    reach(tab, tab.get_by_label("slot"))
    tab.keyboard.type("Tuesday")
    enter(tab)
    expect(tab.locator("#question")).to_be_focused()
    assert "book Tuesday None" not in effects(office.server.folder)
    reach(tab, tab.get_by_role("button", name="Run the write"))
    enter(tab)
    expect(tab.locator(":focus")).to_contain_text("Booked Tuesday.")


def test_the_chat_keeps_its_latest_line_and_its_field_in_view(office, tab):
    log_in(tab, f"{office.server.base}/console/playground/chat")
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
    log_in(tab, f"{office.server.base}/console/overview")
    press(tab, "Show with password")
    tab.get_by_role("button", name="Copy").click()
    expect(tab.locator("[data-copy]")).to_have_text("Copied")
    assert tab.evaluate("navigator.clipboard.readText()") == f"{office.server.url}/"


def test_another_sites_page_can_neither_post_nor_frame(office, tab):
    console = f"{office.server.base}/console"
    html = f"""<iframe src="{console}"></iframe>
        <form method="post" action="{console}/url"><button>Win</button></form>"""

    async def other_site(request, seen):
        return web.Response(text=html, content_type="text/html")

    log_in(tab, console)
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
        log_in(tab, f"{base}/console/")
        tab.get_by_role("button", name="Done").first.click()
        expect(tab.get_by_text("Marked as done")).to_be_visible()
        follow(tab, "Overview")
        press(tab, "Show with password")
        expect(tab.locator("#url")).to_contain_text(f":{port}/phone/desk")
        follow(tab, "Calls")
        follow(tab, "Older")
        tab.get_by_text("Filters").click()
        tab.get_by_label("Status").select_option("Not passed on")
        press(tab, "Search")
        tab.locator("ol.calls li").click()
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
