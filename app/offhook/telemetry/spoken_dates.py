"""This module lists the ways in which an English transcript may word a date, such as a birthday."""

from datetime import date

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
"""A month's name begins with one of these."""

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
TWO_DIGIT_WORDS = f"{_TEENS}|{_TENS}|hundred|thousand"
"""Each of these words stands for about two digits of a number."""

_ODD_ORDINALS = {1: "first", 2: "second", 3: "third", 5: "fifth", 8: "eighth", 9: "ninth"} | {
    12: "twelfth",
    20: "twentieth",
    30: "thirtieth",
}
_SPELT_YEAR = rf"(?:{TWO_DIGIT_WORDS}|two)(?:[ -](?:and )?(?:{TWO_DIGIT_WORDS}|{_UNITS}|oh)\b)*"


def wordings_of(day: date) -> str:
    """Return a pattern for the date in figures, and with its month's name and any of its year."""
    month = rf"{MONTHS.split('|')[day.month - 1]}[a-z]{{0,6}}\.?"
    number = rf"(?:0?{day.day}(?:st|nd|rd|th)?|{_in_words(day.day)})\b"
    year = rf"(?:{day.year}|'?{day.year % 100:02}|{_SPELT_YEAR})\b"
    named = rf"(?:{month},? (?:the )?{number}|{number} (?:of )?{month})"
    figures = "|".join(
        rf"0?{first}[ ,./-]{{1,2}}0?{second}[ ,./-]{{1,2}}{year}"
        for first, second in {(day.month, day.day), (day.day, day.month)}
    )
    # With another year after it, this is another date.
    return rf"\b(?:{named}(?:,? (?:of |in )?{year}|\b(?!,? [0-9]{{4}}))|{figures})"


def _in_words(day: int) -> str:
    """Return a pattern for a day of the month, such as "four" or "fourth"."""
    if day > 20 and day != 30:
        return rf"{'twenty' if day < 30 else 'thirty'}[ -](?:{_in_words(day % 10)})"
    word = "thirty" if day == 30 else f"{_UNITS}|{_TEENS}|twenty".split("|")[day - 1]
    return f"{_ODD_ORDINALS.get(day, word + 'th')}|{word}"
