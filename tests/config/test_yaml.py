import pytest

from offhook.config.yaml import YamlError, parse

HEAD = 'name: "a"\nprompt: "One\n  two"\n'
FILLER = "".join(f"key{n}: value\n" for n in range(47))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("opening", "ending", "words"),
    [
        ('greeting: "Héllo', 'last: "text"', "quote opens here and runs on to line 52"),
        ('greeting: "Hello', 'last: "{{ a }}: b"', "quote opens"),
        ('greeting: "Hello', 'last: ""\nmore: "x"', "quote opens"),
        ('greeting: "Hello', "pattern: '\\d+'", "quote opens"),
        ('greeting: "Hello', "", "quote"),
        ("greeting: 'Hello", "last: We're open", "quote opens"),
        ('hints: [a, "b]', 'last: "text"', "quote opens"),
        ("hints: [a, b", "", "bracket opens"),
        ("hours: {mon: 9-17", "", "bracket opens"),
    ],
)
def test_what_is_left_open_is_blamed_on_its_own_line(opening, ending, words, newline, encoding):
    text = f"{HEAD}{opening}\n{FILLER}{ending}\n".replace("\n", newline)
    with pytest.raises(YamlError, match=words) as raised:
        parse(text.encode(encoding))
    assert raised.value.line == 4


@pytest.mark.parametrize("text", [f"{HEAD}a: b: c", 'hints: [\n  "a",\n  b,\n  "c" d,\n]'])
def test_a_quote_or_bracket_that_is_closed_is_not_blamed(text):
    with pytest.raises(YamlError) as raised:
        parse(text.encode())
    assert raised.value.line == 4


def test_a_list_of_codes_with_a_leading_zero_is_all_text():
    data = parse(b"zips: [60614, 02134]\nsizes: [0, 10]").data()
    assert data == {"zips": ["60614", "02134"], "sizes": [0, 10]}
