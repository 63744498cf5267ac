"""Only credentials are secrets, and private values reach tools but never a person."""

import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from offhook import ConfigError, Harness, Skill, keep_secret, redact, tool
from offhook.telemetry.card_numbers import find_numbers, mask_numbers, without_numbers
from offhook.telemetry.private_values import PrivateValues, values_in_text
from tests.support.custom_tools import with_tool
from tests.support.inbox import open_items
from tests.support.phone import client
from tests.support.server import ADMIN, write
from tests.support.waiting import wait_for


async def test_names_of_places_and_projects_are_not_secrets(upstream):
    upstream.script = [web.json_response({"id": "SUPPORT-3"})]
    request = {
        "url": upstream.url + "/${JIRA_PROJECT_KEY}",
        "headers": {"X-Office": "${OFFICE}"},
    }
    env = {"JIRA_PROJECT_KEY": "SUPPORT", "OFFICE": "Springfield"}
    async with with_tool(
        env=env, request=request, response="{{ result.id }} Springfield"
    ) as harness:
        assert (await harness.call("act")).response == "SUPPORT-3 Springfield"


async def test_a_secret_in_the_state_is_masked_for_the_model_but_reaches_the_service(upstream):
    upstream.script = [web.json_response({"id": "hunter22-3"})]
    read = {"name": "read", "description": "-", "request": upstream.url + "/{{ state.id }}"}
    request = {"url": upstream.url, "headers": {"Authorization": "${KEY}"}}
    async with with_tool(
        read, env={"KEY": "hunter22"}, request=request, save={"id": "{{ result.id }}"}
    ) as harness:
        assert "hunter22" not in (await harness.call("act")).response
        await harness.call("read")
    assert upstream.requests[1].path == "/hunter22-3"


def test_a_short_secret_is_masked_unless_it_is_an_ordinary_word_or_number():
    keep_secret("x7Kp", "p@ss1", "admin", "2027")
    assert redact("x7Kp p@ss1 admin 2027") == "[redacted] [redacted] admin 2027"


class Echo(Skill):
    @tool
    def echo(self, text: str) -> str:
        return text

    @tool
    def learn(self, secret: str) -> None:
        keep_secret(secret)


async def test_a_secret_ends_with_the_version_that_declared_it(tmp_path):
    def config(rest):
        return write(tmp_path / "agent.yaml", f"prompt: a\n{rest}")

    def with_password(word):
        return f"deliver: [{{webhook: {{url: 'http://127.0.0.1:9', secret: {word}}}}}]\n"

    async def echoed(harness):
        return (await harness.call("echo", text="first-word second-word third-word")).response

    async with Harness(Echo(), config=config(with_password("first-word"))) as harness:
        await harness.call("learn", secret="third-word")
        async with Harness(Echo()) as other:
            assert await echoed(other) == "first-word second-word third-word"
        config(with_password("second-word") + "mistake: 1")
        with pytest.raises(ConfigError):
            await harness.host.load()
        assert await echoed(harness) == "[redacted] second-word [redacted]"
        config("")
        await harness.host.load()
        assert await echoed(harness) == "first-word second-word [redacted]"
    assert redact("first-word third-word") == "first-word third-word"


PRIVATE = """
prompt: a
skills:
  info_gatherer:
    fields: [{name: member, sensitive: true}, {name: insured, type: yes_no, sensitive: true}, city]
  custom_skills:
    tools:
      - name: log_in
        description: Logs in.
        parameters: [pin, {name: word, sensitive: true}]
        request: {method: POST, url: "${API}/login", json: {pin: "{{ args.pin }}"}}
        save: {access_token: "{{ result.access_token }}", ticket: "{{ result.ticket }}"}
      - name: balance
        description: Looks up.
        parameters: [note]
        request:
          url: ${API}/balance
          headers: {Authorization: "Bearer {{ state.access_token }}", Cookie: "{{ state.ticket }}"}
        response: Ten.
deliver: [{webhook: {url: "${API}/calls"}}]
"""
HIDDEN = (
    "48213",
    "tok-aaa111",
    "ref-bbb222",
    "tkt-ccc333",
    "marmalade",
    "M-99017",
    "1111",
    "6789",
    "eight two one",
)


def test_private_values_reach_tools_and_nothing_else(serve, upstream, database_env):
    login = {"access_token": "tok-aaa111", "refresh_token": "ref-bbb222", "ticket": "tkt-ccc333"}
    upstream.script = [web.json_response(login)]
    server = serve(PRIVATE, env=database_env | {"API": upstream.url})
    phone = server.dial(call_id="private")
    phone.call("save_info", member="M-99017", insured="yes", city="Salem")
    phone.call("log_in", pin="48213", word="marmalade")
    phone.call("balance", note="card 4111 1111 1111 1111")
    said = [
        "My PIN is four eight two one three, and the word is Marmalade. I am M-99017.",
        "The card is 4111 1111",
        "and then 1111 1111. Call me on 202 555 0143 about order 55512345678.",
        "My social is 123456789.",
    ]
    log = [{"role": "user", "content": text} for text in said]
    phone.report(
        call_log=log, raw_call_log=log, global_data=login, post_prompt_data={"raw": "PIN 48213."}
    )
    [delivered] = wait_for(lambda: [seen for seen in upstream.requests if seen.path == "/calls"])

    assert upstream.requests[0].json == {"pin": "48213"}
    assert upstream.requests[1].headers["Authorization"] == "Bearer tok-aaa111"
    record = server.record("private")
    assert record["state"]["gathered_info"] == {
        "member": "[redacted]",
        "insured": "[redacted]",
        "city": "Salem",
    }
    assert "202 555 0143 about order 55512345678" in record["transcript"][2]["text"]
    report = json.loads(server.cli("calls", "show", "private", "--report").stdout)
    parts = ("transcript", "summary", "state", "global_data")
    texts = [[done["arguments"], done["response"]] for done in record["tool_calls"]]
    shown = str(
        [
            texts,
            report["raw_call_log"],
            *(one[part] for one in (record, delivered.json["data"]) for part in parts),
        ]
    )
    assert not [value for value in HIDDEN if value.lower() in shown.lower()]
    page = client.get(f"{server.base}/console/call?id=private&agent=agent", auth=ADMIN).text
    assert "Salem" in page and not [value for value in HIDDEN[1:6] if value in page + server.log]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("4111-1111-1111-1111, expiring 12 27", "4111111111111111"),
        ("it is 3782 822463 10005", "378282246310005"),
        ("5555555555554444 1227 123", "5555555555554444"),
        ("four " + "one " * 15, "4111111111111111"),
        ("123-45-6789", "123456789"),
        ("your social security number? | 123 456 789", "123456789"),
        ("4111 1111 1111 1111, 10am is fine", "4111111111111111"),
        ("4111 1111 1111 1111 sixth street", "4111111111111111"),
        ("4111\u00a01111\u20131111\u00a01111", "4111111111111111"),
        ("4111.1111.1111.1111", "4111111111111111"),
        ("the card is 411 111 1111 111 111", "4111111111111111"),
        ("call 411 111 1111, 111 111 2222", None),
        ("four " + "one " * 9 + "\n111111", None),
        ("it costs 41.11, 11.11, 11.11, 11.11", None),
        ("41.111111, 11.111111", None),
        ("I saw order 123456789 on social media", None),
        ("4111 1111 1111 1112", None),
        ("+4915112345678, (202) 555-0143 or 202-555-0144", None),
        ("order 123456789, zip 60614-1234", None),
        ("id 41111111-1111-1111-abcd-0123456789ab", None),
    ],
)
def test_card_and_social_security_numbers_are_found(text, found):
    assert next(iter(find_numbers(text)), None) == found


@given(
    st.text("0123456789", min_size=4, max_size=12),
    st.sampled_from(["", " ", "-", ", "]),
    st.text("abc .", max_size=9),
)
def test_private_digits_are_masked_however_they_are_spaced(digits, gap, around):
    private = PrivateValues()
    private.add(values=[digits])
    assert private.mask_text(f"{around}{gap.join(digits)}{around}") == f"{around}[redacted]{around}"


def test_a_word_for_no_value_is_masked_under_its_name_only():
    private = PrivateValues()
    private.add(["code"], ["None"])
    masked = private.mask({"code": "None", "message": "None of the taps work."})
    assert masked == {"code": "[redacted]", "message": "None of the taps work."}


@pytest.mark.parametrize(
    ("said", "is_masked"),
    [
        ("March 24th, 1985", True),
        ("twenty-fourth of March nineteen eighty five", True),
        ("Mar. 24 '85", True),
        ("24 March", True),
        ("3/24/85", True),
        ("24.03.1985", True),
        ("March 24, 2027", False),
        ("March 2nd", False),
        ("3/24/27", False),
    ],
)
def test_a_private_date_is_masked_however_it_is_worded(said, is_masked):
    private = PrivateValues()
    private.add(values=["1985-03-24"])
    assert private.mask_text(f"It is {said}!") == f"It is {'[redacted]' if is_masked else said}!"


EVERYDAY = """
prompt: a
skills:
  take_message:
  info_gatherer:
    fields: [{name: children, sensitive: true}, guests]
"""


def test_a_private_2_leaves_the_other_2s_that_staff_need(serve):
    server = serve(EVERYDAY)
    phone = server.dial(call_id="everyday")
    phone.call("save_info", children="2", guests="2")
    phone.call("take_message", message="Bring 2 chairs.")
    said = [
        ("user", "I have two. Come at 2:30, to flat 2B."),
        ("user", "My card is 4111 1111 1111 1111."),
        ("assistant", "And its security code?"),
        ("user", "It's 737."),
    ]
    phone.report(call_log=[{"role": role, "content": text} for role, text in said])

    record = server.record("everyday")
    assert record["state"]["gathered_info"] == {"children": "[redacted]", "guests": "2"}
    [saved] = [done for done in record["tool_calls"] if done["tool"] == "save_info"]
    assert saved["arguments"] == {"children": "[redacted]", "guests": "2"}
    assert [turn["text"] for turn in record["transcript"]][::3] == [
        "I have [redacted]. Come at 2:30, to flat 2B.",
        "It's [redacted].",
    ]
    assert open_items(server)[0].details["message"] == "Bring 2 chairs."


def test_a_cards_parts_are_found_among_many_lines_of_digits():
    others = "".join(f"{1000 + n}\n" for n in range(300))
    found = find_numbers(f"{others}4111 1111\n1111 1111")
    assert {"4111111111111111", "41111111", "11111111"} <= set(found)


@given(st.lists(st.sampled_from(["4111", "1", "one", "double", " ", "\n", ".", "/", "²", "ssn"])))
def test_whatever_is_found_in_any_text_is_digits(pieces):
    assert all(number.isdecimal() for number in find_numbers("".join(pieces * 3)))


def test_a_long_list_of_cards_is_masked_and_the_words_around_it_are_kept():
    cards = [number for n in range(1000) if find_numbers(number := f"4111111111110{n:03}")]
    text = "".join(f"Row 7 has card {card}.\n" for card in cards)
    masked = "Row 7 has card [redacted].\n" * 100
    assert mask_numbers(text) == masked
    encoded = without_numbers(json.dumps([text, int(cards[0]), 12]))
    assert json.loads(encoded) == [masked, "[redacted]", 12]


MANY_NUMBERS = [str(70_000 + n) for n in range(60)]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("4821", "It is Four, eight 2-1, not 48210 or 14821."),
        ("4821", "pin4821x"),
        ("12/27", "It ends 12 27."),
        ("march twenty-seven", "It ends March twenty-seven, thanks."),
        ("dec '27", "It ends Dec '27."),
        ("1980-03-04", "I was born on March 4th, 1980."),
        ("key-70001-abc", "Use key-70001-abc now."),
        ("7", "I said 7, at 7:30."),
    ],
)
def test_a_value_is_masked_among_many_as_it_is_alone(value, text):
    alone, among_many = PrivateValues(), PrivateValues()
    alone.add(values=[value])
    among_many.add(values=MANY_NUMBERS)
    among_many.mask_text(text)
    among_many.add(values=[value])
    stored = PrivateValues.decode(among_many.encode())
    for private in (among_many, stored):
        assert private.in_conversation().mask(text) == alone.in_conversation().mask(text) != text
    assert value in values_in_text(stored.values, text)
    assert "70002" not in values_in_text(stored.values, text)


def test_a_long_list_of_cards_loses_every_security_code():
    cards = [number for n in range(1000) if find_numbers(number := f"4111111111110{n:03}")]
    text = "".join(f"Card {card}, cvv {100 + n}.\n" for n, card in enumerate(cards))
    assert mask_numbers(text) == "Card [redacted], cvv [redacted].\n" * 100


def test_a_long_list_of_cards_loses_every_expiry_date():
    text = "".join(f"Card 4111111111111111 expires {2030 + n}-01-31.\n" for n in range(100))
    assert mask_numbers(text) == "Card [redacted] expires [redacted].\n" * 100
