"""The playground in real Chromium, on a phone and on a desktop."""

import pytest
from playwright.sync_api import expect

from offhook.outbound.basic_auth import basic_auth
from tests.support.clinic import effects
from tests.support.server import ADMIN
from tests.web.console.test_browser import browser  # noqa: F401
from tests.web.console.test_playground import _no_rehearsal_is_left  # noqa: F401

SIZES = [{"width": 375, "height": 667}, {"width": 1280, "height": 800}]


@pytest.fixture
def tab(browser):  # noqa: F811
    with browser.new_context(extra_http_headers={"authorization": basic_auth(*ADMIN)}) as context:
        context.set_default_timeout(15_000)
        tab = context.new_page()
        tab.faults = []
        tab.on("console", lambda message: tab.faults.append(message.text))
        tab.on("pageerror", lambda error: tab.faults.append(str(error)))
        yield tab


def press(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name, exact=True).click()


def enter(tab):
    with tab.expect_navigation():
        tab.keyboard.press("Enter")


@pytest.mark.parametrize("size", SIZES, ids=["phone", "desktop"])
def test_after_ten_tries_the_reply_is_still_beside_the_form(office, tab, size):
    tab.set_viewport_size(size)
    tab.goto(f"{office.server.base}/console/playground?tool=calculate")
    for number in range(10):
        tab.get_by_label("expression").fill(f"{number} + 1")
        press(tab, "Run")
    expect(tab.locator("#latest .reply")).to_have_text("The answer is 10.")
    for part in (tab.locator("#latest .reply"), tab.get_by_label("expression")):
        expect(part).to_be_in_viewport()
    assert tab.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert tab.faults == []


def test_focus_follows_a_booking_from_the_list_to_the_reply(office, tab):
    tab.goto(f"{office.server.base}/console/playground")
    tab.locator("#tools").get_by_role("link", name="book").first.focus()
    enter(tab)
    expect(tab.locator("#try")).to_be_focused()
    tab.keyboard.press("Tab")
    tab.keyboard.type("Easter")
    enter(tab)
    expect(tab.locator("#question")).to_be_focused()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Tab")
    enter(tab)
    expect(tab.locator(":focus")).to_contain_text("Booked Easter.")
    assert effects(office.server.folder).count("book Easter None") == 1


def test_the_box_for_writes_stays_as_it_was_left_until_start_over(office, tab):
    box = tab.get_by_label("Let the model run writes")
    tab.goto(f"{office.server.base}/console/playground/chat")
    box.check()
    press(tab, "Start the call")
    expect(box).to_be_checked()
    box.uncheck()
    tab.reload()
    expect(box).not_to_be_checked()
    box.check()
    press(tab, "Start over")
    expect(box).not_to_be_checked()
