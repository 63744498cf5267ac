"""A card's expiry date and security code are masked with its number, and other numbers are not."""

import json

import pytest

from offhook.telemetry.card_details import Utterance
from offhook.telemetry.card_numbers import (
    find_numbers,
    mask_numbers,
    with_card_details,
    without_numbers,
)
from offhook.telemetry.private_values import is_private_name

CARD = "4111 1111 1111 1111"


def details(*turns):
    """The agent speaks first, and the two take turns."""
    passages = [Utterance(text, place % 2 == 1) for place, text in enumerate(turns)]
    numbers = find_numbers(" | ".join(turns))
    return with_card_details(numbers, passages)[len(numbers) :]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"{CARD}, exp. 12/27, CVV 123", "#, exp. #, CVV #"),
        (f"{CARD} 12 27 123", "# #"),
        (f"{CARD}, 12/27 and 123.", "#, # and #."),
        (f"{CARD} expires May 2028, code on the back 0457", "# expires #, code on the back #"),
        ("The CVC is four fifty-six.", "The CVC is #."),
        (f"{CARD}, 4500 Elm Street", "#, 4500 Elm Street"),
        (f"{CARD}, 202 555 0143", "#, 202 555 0143"),
        (f"{CARD} has expired. Order 5521 is unpaid", "# has expired. Order 5521 is unpaid"),
        (f"{CARD} expired, so $145 or 14.50 is due at 10:30", None),
        ("The security code for the gate is 4412", None),
        ("My insurance card expires 12/27", None),
        ("My credit card is 4111 1111 1111 1112", "My credit card is #"),
        ("My library card is 4111 1111 1111 1112", None),
    ],
)
def test_a_text_loses_the_cards_details_alone(text, masked):
    expected = masked or text.replace(CARD, "#")
    assert mask_numbers(text).replace("[redacted]", "#") == expected


@pytest.mark.parametrize(
    ("turns", "found"),
    [
        (["And the expiry date?", "Twelve twenty-seven."], ["twelve twenty-seven"]),
        (["Expiry and security code, please.", "It's 12/27.", "Mm.", "123."], ["12/27", "123"]),
        (["The 3 digit code?", "Hang on.", "Of course.", "Double five one."], ["double five one"]),
        (["The security code?", "Um.", "Could you repeat that?", "1 2 3"], ["1 2 3"]),
        (["Thanks.", "The security code is.", "Go on.", "123."], ["123"]),
        (["The security code?", "123. Bring it to 4500 Elm Street."], ["123"]),
        (["The security code?", "I'd rather not.", "What is your house number?", "4500"], []),
        (["I have the security code.", "Good, and I live at 4500."], []),
        (["Thanks.", "Bye."] * 5 + ["Is there a gate?", "Yes, its security code is 4412."], []),
    ],
)
def test_details_are_found_in_the_answers_that_follow_a_card(turns, found):
    assert details("Which card?", CARD, *turns) == found


def test_a_code_is_found_though_the_cards_number_was_never_said():
    assert details("What is the security code on your card?", "It's 123.") == ["123"]


def test_a_tools_arguments_lose_the_details_beside_a_card():
    given = {"card": CARD, "expiry": "12/27", "security_code": 123, "amount": 145}
    masked = json.loads(without_numbers(json.dumps(given)))
    assert masked == dict.fromkeys(given, "[redacted]") | {"amount": 145}


def test_only_a_payment_cards_details_are_private_by_their_names():
    assert all(map(is_private_name, ["cvv2", "card_expiry", "creditCardSecurityCode"]))
    assert not any(map(is_private_name, ["insurance_card_expiry", "security_code"]))
