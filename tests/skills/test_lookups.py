import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import keep_secret
from offhook_skills._lookups import speakable


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("<b>High</b>est<br>tide &amp; low&#x27;s", "Highest tide & low's"),
        (
            "# Hours\n**Open** on `Monday`, see [this](https://a.example)",
            "Hours Open on Monday, see this",
        ),
        ("1 < 2 and 3 > 2, 2**8, C# or <desk@example.com>", None),
        ("?a=1&copy=2 &#99999999999999999999999999999999999;", None),
    ],
)
def test_markup_goes_and_text_stays(text, spoken):
    assert speakable(text) == (spoken or text)


def test_long_text_is_cut_at_a_word():
    assert speakable("one two three", 9) == "one two..."


def test_a_secret_is_not_cut_in_half():
    keep_secret("secret-value-1")
    assert "secret" not in speakable("secret-value-1", 8)


@given(st.lists(st.sampled_from(["<", "b", ">", "&", "#", "1", ";", "*", "\n", " "]) | st.text()))
def test_any_text_becomes_one_short_line(pieces):
    spoken = speakable("".join(pieces), 20)
    assert len(spoken) <= 23
    assert "\n" not in spoken
