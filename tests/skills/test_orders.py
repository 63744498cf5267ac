from datetime import timedelta
from decimal import Decimal
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from offhook import Harness
from offhook.dispatch.state_draft import StateChanges
from offhook_skills.orders.money import read_price
from offhook_skills.orders.names import match_key
from tests.support.appointments import REST
from tests.support.custom_tools import load_error, with_skills
from tests.support.server import write

MENU = {
    "Margherita": {"sizes": {"small": 9.00, "large": 14.50}, "extras": {"olives": 1.25, "ham": 2}},
    "Marinara": {"price": 10, "aliases": ["red pizza"]},
    "Jalapeño Poppers": {"price": 6, "sold_out": True},
    "Cola": 2.50,
}
TERMS = {"tax": "8.25%", "delivery": {"zips": [60614, "02134"], "fee": 3, "minimum": 15}}
PIZZA = {"item": "margherita", "size": "Large", "extras": ["olive"], "quantity": 2}


def pizzeria(env=None, **options):
    hours = {"hours": {"mon-sun": "9am-10pm"}}
    return with_skills({"business_hours": hours, "orders": {"menu": MENU, **TERMS, **options}}, env)


@pytest.fixture
async def shop():
    async with pizzeria() as harness:
        yield harness


async def test_a_whole_order_takes_two_tool_calls(shop):
    items = [PIZZA, {"item": "Colas", "note": "no ice", "price": 0.01}]
    assert (await shop.call("set_order", items=items, delivery=True)).response.startswith(
        "2 large Margherita with olives; 1 Cola (no ice). For delivery, the total is $39.81,"
        " with $2.81 tax and $3.00 delivery."
    )
    placed = await shop.call("place_order", name="Ann", address="1 Elm St", zip="02134-1234")
    assert placed.response.startswith("Order 101 is placed.")
    [event], [item] = shop.events, await shop.inbox()
    assert (event.type, event.data["total"], event.data["phone"]) == (
        "order.placed",
        "39.81",
        "+12025550143",
    )
    assert item.title == "Order 101 for Ann: delivery"
    assert item.details == {
        "name": "Ann",
        "items": ["2 large Margherita with olives", "1 Cola (no ice)"],
        "total": "$39.81",
        "address": "1 Elm St",
        "zip": "02134-1234",
    }


@pytest.mark.parametrize(
    ("items", "summary"),
    [
        ({"item": "Cola"}, "1 Cola."),
        (["Cola"], "1 Cola."),
        ('[{"item": "Cola", "quantity": 2}]', "2 Cola."),
        ([{"item": "Cola", "quantity": "two", "size": "none", "note": "N/A"}], "2 Cola."),
        ([{"item": "Cola", "size": "regular", "extras": ["none"], "sides": []}], "1 Cola."),
        ([PIZZA | {"extras": "olives"}], "2 large Margherita with olives."),
        ([PIZZA | {"quantity": 0}, {"item": "Cola", "quantity": None}], "1 Cola."),
    ],
)
async def test_lines_are_read_as_a_model_really_gives_them(shop, items, summary):
    assert (await shop.call("set_order", items=items)).response.startswith(summary)


@pytest.mark.parametrize(
    ("one", "many"),
    [
        ("Sandwich", "sandwiches"),
        ("Anchovy", "anchovies"),
        ("Smoothie", "smoothies"),
        ("Potato", "potatoes"),
        ("Glass", "glasses"),
        ("Box", "boxes"),
        ("Pie", "pies"),
        ("Quiche", "quiches"),
        ("Fry", "fries"),
    ],
)
def test_a_plural_names_the_same_item(one, many):
    assert match_key(one) == match_key(many)


@pytest.mark.parametrize(("note", "is_pointed_out"), [("add ham", True), ("no ham", False)])
async def test_a_priced_extra_in_a_note_is_pointed_out(shop, note, is_pointed_out):
    reply = await shop.call("set_order", items=[PIZZA | {"note": note}])
    assert ("A note adds no ham" in reply.response) == is_pointed_out


async def test_the_state_holds_only_what_was_placed(shop):
    await shop.call("set_order", items=[PIZZA])
    assert "order" not in await shop.state()
    await shop.call("place_order", name="Ann", address="pickup", zip="none")
    await shop.call("set_order", items=["Cola"])
    assert (await shop.state())["order"]["total"] == "34.10"


async def test_a_spoken_zip_is_read_and_a_change_keeps_the_address(shop):
    await shop.call("set_order", items=[PIZZA], delivery=True)
    await shop.call("place_order", name="Ann", address="1 Elm St", zip="six oh six one four")
    await shop.call("set_order", items=[PIZZA, "Cola"])
    assert "It goes to 1 Elm St." in (await shop.call("place_order", name="Ann")).response
    assert [event.data["zip"] for event in shop.events] == ["60614", "60614"]


async def test_a_refused_delivery_does_not_block_the_pickup_that_follows():
    async with pizzeria(delivery=None) as shop:
        assert not (await shop.call("set_order", items=[PIZZA], delivery=True)).ok
        assert "For pickup" in (await shop.call("set_order", items=[PIZZA])).response


async def test_with_credentials_the_confirmation_outlives_a_lost_reply():
    async with pizzeria(REST, confirm=True) as shop:
        await shop.call("set_order", items=[PIZZA])
        await shop.conversation.run("place_order", {"name": "Ann"}, lose_reply=True)
        assert "send_sms" not in str((await shop.call("place_order", name="Ann")).actions)
        [text] = shop.texts
    assert "Order 101 is placed" in text.body


async def test_half_a_cent_is_rounded_up(shop):
    assert "$10.83" in (await shop.call("set_order", items=[{"item": "Red Pizza"}])).response


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"item": "margarita"}, "means Margherita or Marinara"),
        ({"item": "sushi"}, 'Nothing like "sushi"'),
        ({"item": "Margherita"}, "which size of Margherita: small or large"),
        ({"item": "Cola", "size": "large"}, "one size only"),
        (PIZZA | {"extras": ["egg"]}, "There is olives or ham."),
        ({"item": "jalapeno poppers"}, "sold out"),
        ({"item": "Cola", "qty": 3}, '"qty": is not known'),
        ({"item": "Cola", "quantity": 1.5}, '"quantity"'),
        ({"size": "large"}, '"item"'),
    ],
)
async def test_a_doubtful_line_gets_choices_and_stops_the_earlier_order(shop, line, words):
    await shop.call("set_order", items=[PIZZA])
    refused = await shop.call("set_order", items=[PIZZA, line])
    assert refused.status == "failed" and words in refused.response
    assert (await shop.call("place_order", name="Ann")).status == "failed"


@pytest.mark.parametrize(
    ("delivery", "given", "words"),
    [
        (True, {"address": "1 Elm St", "zip": "60601"}, "do not deliver to 60601"),
        (True, {"address": "1 Elm St", "zip": 2134}, "not a whole zip code"),
        (True, {"address": "none", "zip": "60614"}, "Ask for the address"),
        (False, {"name": "None"}, "Ask for the name"),
        (True, {"zip": "60614"}, "Ask for the address"),
        (False, {"address": "1 Elm St"}, "priced for pickup"),
        (False, {"name": "unknown"}, "Ask for the name"),
    ],
)
async def test_an_order_with_unfit_details_is_not_placed(shop, delivery, given, words):
    await shop.call("set_order", items=[PIZZA], delivery=delivery)
    assert words in (await shop.call("place_order", **{"name": "Ann"} | given)).response
    assert shop.events == []


async def test_delivery_has_a_minimum(shop):
    refused = await shop.call("set_order", items=[{"item": "Marinara"}], delivery=True)
    assert "$5.00 short" in refused.response


async def test_opening_hours_apply_until_the_order_is_placed(shop):
    await shop.call("set_order", items=[PIZZA])
    await shop.advance(timedelta(hours=12))
    assert "closed" in (await shop.call("place_order", name="Ann")).response


async def test_a_call_has_one_order_which_it_can_change_change_back_and_cancel(shop):
    for items in ([PIZZA], [PIZZA], [{"item": "Cola"}], [PIZZA], []):
        await shop.call("set_order", items=items)
        await shop.conversation.run("place_order", {"name": "Ann"}, lose_reply=True)
        await shop.call("place_order", name="Ann")
    assert [(e.type, e.data["number"], e.data["total"]) for e in shop.events] == [
        ("order.placed", 101, "34.10"),
        ("order.changed", 101, "2.71"),
        ("order.changed", 101, "34.10"),
        ("order.changed", 101, "0.00"),
    ]
    assert [item.title for item in await shop.inbox()] == ["Order 101 for Ann is cancelled"]
    shop.new_call()
    await shop.call("set_order", items=[PIZZA])
    assert "Order 102" in (await shop.call("place_order", name="Bo")).response


async def test_the_confirmation_is_texted_once_and_a_withheld_caller_can_still_order():
    async with pizzeria(confirm=True) as shop:
        texts = []
        for caller in ("+12025550143", "anonymous"):
            shop.new_call(caller)
            await shop.call("set_order", items=[PIZZA])
            placed = [await shop.call("place_order", name="Ann") for _ in range(2)]
            texts += ["send_sms" in str(outcome.actions) for outcome in placed]
    assert (texts, len(shop.events)) == ([True, False, False, False], 2)


async def test_a_small_menu_is_in_the_prompt_and_a_large_one_is_searched(shop):
    assert "Margherita: small $9.00, large $14.50. Extras: olives +$1.25" in shop.agent.prompt
    assert set(shop.agent.tools) == {"get_business_hours", "set_order", "place_order"}
    async with pizzeria(menu=MENU | {f"Dish {n}": n for n in range(1, 900)}) as large:
        assert "Margherita" not in large.agent.prompt
        assert "Cola: $2.50" in (await large.call("search_menu", query="a cola")).response


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tax": 8.25}, "with its sign"),
        ({"menu": {"Cola": "1,250"}}, "should be a price"),
        ({"menu": {"Cola": {"price": 1, "sizes": {"small": 1}}}}, 'either a "price" or "sizes"'),
        ({"sold_out": ["Margarita"]}, 'did you mean "Margherita"'),
        ({"menu": "missing.csv"}, "missing.csv"),
    ],
)
async def test_a_mistake_is_a_load_error(options, words):
    assert words in await load_error(pizzeria(**options))


FILES = {
    "menu.yaml": "Margherita: {sizes: {small: 9.00, large: 14.50}, extras: {olives: 1.25}}"
    "\nCola: 2.5",
    "wide.csv": "Our menu\n\nItem;Price;Small;Large;Extras\n"
    "Margherita;;9,00;14,50;olives 1,25\nCola;2,50;n/a;-;none",
    "long.csv": "Dish,Size,Price,Extras\n"
    "Margherita,small,$9,olives (+$1.25)\nMARGHERITA,large,$14.50,\nCola,,2.5,\nTotal,,26,",
}


async def listing(file):
    async with Harness(config={"skills": {"orders": {"menu": str(file)}}}) as harness:
        return harness.agent.prompt.partition("The menu:")[2].strip().splitlines()


@pytest.mark.parametrize("name", [*FILES, "menu.xlsx"])
async def test_a_menu_reads_the_same_from_any_file(tmp_path, name):
    if name in FILES:
        write(tmp_path / name, FILES[name])
    else:
        book = Workbook()
        for row in (["Menu"], [], ["Name", "Small", "Large", "Price", "Toppings"]):
            book.active.append(row)
        book.active.append(["Margherita", 9, 14.5, None, "olives: 1.25"])
        book.active.append(["Cola", None, None, 2.5])
        book.save(tmp_path / name)
    assert await listing(tmp_path / name) == [
        "- Margherita: small $9.00, large $14.50. Extras: olives +$1.25",
        "- Cola: $2.50",
    ]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "Item,Price\nCola,2\nTea,ask", 'line 3: Tea: "ask" should be a price'),
        ("a.csv", "Item,Price\nCola,2\nCola,3", "line 3: Cola: it is listed twice"),
        ("a.csv", "Item,Calories\nCola,140\nTea,2", "needs an Item column, and a Price column"),
        ("a.csv", "Item,Price,Available\nCola,2,x\nTea,2,", "line 2: Cola: an x could mean"),
        ("a.yaml", "Cola: 2\nCola: 3", 'line 2: "Cola" is listed twice'),
    ],
)
async def test_a_doubtful_file_is_refused_with_its_line(tmp_path, name, text, words):
    assert words in await load_error(pizzeria(menu=str(write(tmp_path / name, text))))


@given(st.integers(0, 99_999_999), st.sampled_from(["{}.{:02}", "${:,}.{:02}", "{},{:02} €"]))
def test_a_price_is_read_exactly(cents, form):
    assert read_price(form.format(*divmod(cents, 100))) == Decimal(cents) / 100


async def test_an_order_can_be_cancelled_though_an_outage_kept_it_out_of_the_state(shop):
    await shop.call("set_order", items=[PIZZA])
    with patch.object(StateChanges, "save"):
        await shop.call("place_order", name="Ann")
    assert "order" not in await shop.state()
    assert "Order 101 is not cancelled until" in (await shop.call("set_order", items=[])).response
    assert (await shop.call("place_order", name="Ann")).response == "Order 101 is cancelled."
