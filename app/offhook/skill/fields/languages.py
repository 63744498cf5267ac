"""This module turns what a caller says into plain English words and digits.

Dates and times then need one grammar for all languages. A text is translated only if every word
of it is known, and is otherwise taken for English, which a model may use on any call.
"""

import re
import unicodedata
from functools import cache

from text_to_num import alpha2digit  # type: ignore[import-untyped]

LONGEST_SPOKEN = 300

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_ANY_WEEKDAY = WEEKDAYS.upper().replace(" ", "|")


def _calendar_words(names: str) -> dict[str, str]:
    return dict(zip(names.split(), f"{MONTHS} {WEEKDAYS}".upper().split(), strict=True))


# Each pattern matches whole words without accents, and they are applied in order. What has been
# translated is in capitals, so that no later pattern takes it for a word of its own language.
_PHRASES = {
    "es": {
        **_calendar_words(
            "enero febrero marzo abril mayo junio julio agosto sep?tiembre octubre noviembre"
            " diciembre lunes martes miercoles jueves viernes sabado domingo"
        ),
        rf"({_ANY_WEEKDAY}) (\d\d?)(?=$| (?:a|en|por|sobre) )": r"\1 THE \2",
        r"(?:por|de|en|a) la manana": "IN THE MORNING",
        r"(?:por|de|en|a) la tarde|(?<=\d )del mediodia": "IN THE AFTERNOON",
        r"(?:por|de|en|a) la noche": "AT NIGHT",
        r"de la madrugada": "AM",
        r"esta manana": "THIS MORNING",
        r"esta tarde": "THIS AFTERNOON",
        r"esta noche": "TONIGHT",
        r"pasado manana": "DAY AFTER TOMORROW",
        r"anteayer|antier|antes de ayer": "DAY BEFORE YESTERDAY",
        r"manana": "TOMORROW",
        r"hoy": "TODAY",
        r"ayer": "YESTERDAY",
        r"(?:al? |el )?mediodia": "NOON",
        r"(?:a )?(?:la )?medianoche": "MIDNIGHT",
        r"la (?:proxima semana|semana (?:proxima|que viene))": "NEXT WEEK",
        r"proximo|que viene": "NEXT",
        r"pasado": "LAST",
        r"este": "THIS",
        r"(?:el )?dia(?= \d)|el": "THE",
        r"(?<!\b8 )(?<!\b15 )dias?": "DAYS",  # "Ocho días" may be a week, and "quince" two.
        r"semanas?": "WEEKS",
        r"hace (\d+ \w+)": r"\1 AGO",
        r"(?:1 )?4o para las?": "QUARTER TO",
        r"(?:1 )?4o(?! de [A-Z])": "QUARTER",
        r"(\d+)o": r"\1TH",
        r"media": "HALF",
        r"y|con": "AND",
        r"menos": "MINUS",
        r"en punto|horas?": "OCLOCK",
        r"(?:a |sobre )?las?": "AT",
        r"dentro de|en": "IN",
        r"del?": "OF",
    },
    "fr": {
        **_calendar_words(
            "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre"
            " lundi mardi mercredi jeudi vendredi samedi dimanche"
        ),
        r"apres demain": "DAY AFTER TOMORROW",
        r"avant hier": "DAY BEFORE YESTERDAY",
        r"demain": "TOMORROW",
        r"aujourd'hui": "TODAY",
        r"hier": "YESTERDAY",
        r"(?:du |le |au )?matin": "MORNING",
        r"(?:de l'|dans l'|l')?apres midi": "AFTERNOON",
        r"(?:du |le |au )?soir": "EVENING",
        r"midi": "NOON",
        r"minuit": "MIDNIGHT",
        r"la semaine prochaine": "NEXT WEEK",
        r"prochain": "NEXT",
        r"dernier": "LAST",
        r"cet?": "THIS",
        r"(?<!\b8 )(?<!\b15 )jours?": "DAYS",  # "Huit jours" may be a week, and "quinze" two.
        r"semaines?": "WEEKS",
        r"il y a (\d+ \w+)": r"\1 AGO",
        r"(\d+)er": r"\1ST",
        r"(?:le )?quart": "QUARTER",
        r"demie?": "HALF",
        r"(\d+) ?(?:heures?|h) ?(\d\d?)": r"\1 OCLOCK AND \2",
        r"(\d+) ?(?:heures?|h)(?: pile)?": r"\1 OCLOCK",
        r"et": "AND",
        r"moins": "MINUS",
        r"a|vers": "AT",
        r"dans": "IN",
        r"le": "THE",
        r"de": "OF",
        rf"({_ANY_WEEKDAY}) (\d\d?)(?=$| (?:AT|MORNING|AFTERNOON|EVENING))": r"\1 THE \2",
    },
}
# The number library knows these words only by their proper spelling.
_SPELLINGS = {
    "en": {r"\ba (?=hundred|thousand|million)": "one "},
    "es": {
        r"\bveintidos\b": "veintidós",
        r"\bveintitres\b": "veintitrés",
        r"\bveintiseis\b": "veintiséis",
    },
    "fr": {r"\bzero\b": "zéro"},
}
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD_HYPHEN = re.compile(r"(?<=[a-z])-(?=[a-z])")
_SHORT_SEPTEMBER = re.compile(r"(\d(?:er)? )sept\b\.?")
_HALF_OF_DAY = re.compile(r"(?<![a-z])([ap])\.? ?m\b\.?")
_PUNCTUATION = re.compile(r"[,!?¿¡]|(?<=[a-zA-Z])\.|\.$")


def base_language(language: str) -> str:
    """Give `es` for a code such as `es-MX`."""
    return language.lower().replace("_", "-").partition("-")[0]


def fold(text: str) -> str:
    """Give the text in lower case, with no accents, and with plain spaces and apostrophes."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(bare.replace("\u2019", "'").split())


def check_length(text: str) -> None:
    """Refuse a text that is far too long to be one spoken value."""
    if len(text) > LONGEST_SPOKEN:
        raise ValueError(f"should have at most {LONGEST_SPOKEN} characters")


def with_digits(text: str, language: str = "en") -> str:
    """Give the text in lower case, with the language's number words as digits."""
    text, code = text.lower(), base_language(language)
    if code not in _SPELLINGS:
        return text
    for pattern, spelling in _SPELLINGS[code].items():
        text = re.sub(pattern, spelling, text)
    return str(alpha2digit(text, code, 0))


def in_english(text: str, language: str) -> str:
    """Give a spoken date or time as English words and digits, with no punctuation."""
    check_length(text)
    folded, code = _HALF_OF_DAY.sub(r" \1m", fold(text)), base_language(language)
    if code in _PHRASES:
        # In French, "sept" after digits is the month, and elsewhere the number.
        words = _tidy(fold(with_digits(_SHORT_SEPTEMBER.sub(r"\1septembre", folded), code)))
        for pattern, english in _translations(code):
            words = pattern.sub(english, words)
        if not re.search("[a-z]", _HALF_OF_DAY.sub("", words)):
            return words.lower()
    return _tidy(with_digits(_WORD_HYPHEN.sub(" ", folded))).replace("after noon", "afternoon")


def _tidy(words: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", _WORD_HYPHEN.sub(" ", words)).split())


@cache
def _translations(code: str) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(rf"\b(?:{words})\b"), english) for words, english in _PHRASES[code].items()]
