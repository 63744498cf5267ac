import json
from urllib.parse import urlencode

import pytest

from offhook.web.console.call_wording import cause
from tests.support.server import ADMIN
from tests.support.waiting import wait_for
from tests.web.console import salon
from tests.web.console.salon import tell_staff
from tests.web.console.visitor import HOSTILE, page_of, post, visit


def item(server, words, **query):
    """An item of the inbox, once one holds these words."""

    def shown():
        page = visit(server, **query)
        return any(words in text for text in page.texts(".item")) and page.within(".item", words)

    return wait_for(shown, what=words)


def targets(part):
    return [link.attributes["href"] for link in part.all("footer a")]


def test_a_message_shows_its_words_and_the_number_to_ring(shop):
    details = {"name": "José", "message": "Running late.", "callback": "+13125550177"}
    tell_staff(shop.dial(), "A message from +12025550143", urgent=True, **details)
    message = item(shop, "A message from (202) 555-0143")
    assert message.texts(".badge, blockquote") == ["Message", "Urgent", "Running late."]
    assert targets(message) == ["tel:+13125550177"]
    assert message.all("dl") == []
    assert message.follow("See the call").follow("← Inbox").texts("h1") == ["Inbox"]


def test_a_voicemail_links_to_its_recording_only_if_that_is_a_web_address(shop):
    for title, address in (("Safe", "https://example.com/a.mp3"), ("Odd", "javascript:alert(1)")):
        tell_staff(shop.dial(), f"{title} voicemail", "voicemail", recording_url=address)
    assert targets(item(shop, "Safe voicemail")) == [
        "tel:+12025550143",
        "https://example.com/a.mp3",
    ]
    assert targets(item(shop, "Odd voicemail")) == ["tel:+12025550143"]


def test_any_kind_of_item_reads_plainly_and_stays_text(shop):
    details = {"lineItems": ["2 combs", HOSTILE], "is_paid": False, "_own": 1, "name": {"a": 1}}
    tell_staff(shop.dial(caller="anonymous"), "A gift card", "gift_card", **details)
    gift = item(shop, "A gift card")
    assert gift.texts(".badge") == ["Gift card"]
    assert gift.texts("dl div") == [f"Line items 2 combs {HOSTILE}", "Is paid No", "Name a 1"]
    assert gift.all("script, img, [href^=tel]") == []


def test_deeply_nested_data_breaks_no_page(shop):
    phone, nested = shop.dial(), "core"
    for level in range(800):
        nested = [nested] if level % 2 else {"a": nested}
    phone.report(post_prompt_data={"raw": json.dumps({"deep": nested})})
    assert page_of(shop, phone).status == visit(shop, "/calls").status == 200


def test_a_write_in_doubt_is_checked_off_with_a_note_and_can_be_reopened(shop):
    phone = shop.dial()
    phone.call("book_visit", full_name="Ines Lund", day="2027-01-07")
    doubt = item(shop, "Ines Lund")
    assert doubt.texts("h2") == ["It is not known whether “Book visit” went through."]
    assert "Day Thu 7 Jan 2027" in doubt.text
    waiting = int(visit(shop).texts(".count")[0].split()[0])

    after = doubt.press("Done", note="It is in the book.")
    assert "Marked as done" in after.text
    assert "Ines Lund" not in after.text
    assert "Marked as done" not in visit(shop).text
    assert len(after.all(".item")) == waiting - 1
    assert page_of(shop, phone, "Done by").texts(".heading .badge") == ["In progress"]
    done = item(shop, "Ines Lund", show="done")
    assert f"Done by {ADMIN[0]} Today" in done.text
    assert done.texts("q") == ["It is in the book."]

    done.press("Reopen")
    assert "Needs checking" in page_of(shop, phone, "Ines Lund").texts(".heading .badge")


def test_a_slip_of_the_finger_can_be_undone(shop):
    tell_staff(shop.dial(), "Not done at all")
    assert "Not done at all" in item(shop, "Not done at all").press("Done").press("Undo").text


def test_a_note_that_comes_second_is_given_back_rather_than_lost(shop):
    tell_staff(shop.dial(), "Two people saw this")
    seen = item(shop, "Two people saw this")
    seen.press("Done", note="First.")
    assert seen.press("Done", note="First.").status == 200
    second = seen.press("Done", note="Second.")
    assert (second.status, "“Second.”" in second.text) == (409, True)


def test_a_failed_job_stays_until_a_new_attempt_succeeds(shop):
    shop.dial().call("ask_for_stock")
    failed = item(shop, "The task “Order stock” could not be done.")
    assert "The supplier is closed." in failed.press("Try again").within(".item", "stock").text
    wait_for(lambda: not item(shop, "Order stock").all(".retrying"))
    (shop.folder / "supplier-is-open").touch()
    failed.press("Try again")
    wait_for(lambda: "Order stock" not in visit(shop).text)


@pytest.mark.parametrize("back", ["//example.com", "https://example.com", "/../..//example.com"])
def test_a_form_leads_back_only_to_the_console(shop, back):
    tell_staff(shop.dial(), f"Back to {back}")
    id = item(shop, f"Back to {back}").all("h2")[0].id.removeprefix("title-")
    after = post(f"{shop.base}/console/resolve?{urlencode({'id': id, 'back': back})}")
    assert after.response.history[0].headers["location"] == "../console/calls"


def test_urgent_items_come_first_and_older_ones_are_on_later_pages(serve):
    server = serve(salon.YAML, files=salon.FILES)
    for number in range(52):
        tell_staff(server.dial(), f"Item {number}", urgent=number in (0, 20))
    first = visit(server)
    assert "52 things to do" in first.text
    titles = first.texts(".item h2") + first.follow("Older").texts(".item h2")
    assert titles == [f"Item {number}" for number in (20, 0, *range(51, 20, -1), *range(19, 0, -1))]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("ClientConnectorError: Cannot connect to host crm", "Cannot connect to host crm"),
        ("ConnectTimeout", "It could not be reached."),
        (
            "mail.example.com: [Errno 111] Connection refused",
            "mail.example.com: Connection refused",
        ),
        ("Error connecting to the mail server", "Error connecting to the mail server"),
    ],
)
def test_a_cause_names_no_exception(stored, shown):
    assert cause(stored) == shown
