"""This module reads yes and no, and recognises the words that stand in for no answer at all."""

import re
from typing import Any

from offhook.skill.fields.languages import base_language, fold

_YES = {
    "en": "yes|y|yeah|yep|yup|sure|ok|okay|correct|true|on|1|right|that's right|that's correct"
    "|of course|absolutely",
    "es": "si|claro|claro que si|si claro|vale|correcto|de acuerdo|por supuesto|asi es|exacto",
    "fr": "oui|ouais|si|bien sur|oui bien sur|d'accord|exact|exactement|c'est ca|tout a fait",
}
_NO = {
    "en": "no|n|nope|nah|false|off|0",
    "es": "claro que no|para nada",
    "fr": "non|pas du tout",
}
_COURTESY = re.compile(r"\b(?:please|thanks|thank you|por favor|gracias|merci|s'il vous plait)\b")
_PLACEHOLDER = re.compile(
    r"null|undefined|unknown(?: caller| name)?|n/a|n\.a|tbd|unspecified|placeholder"
    r"|not (?:provided|given|specified|stated|known|available|applicable)(?: yet)?"
    r"|desconocid[oa]|no (?:proporcionad|especificad)[oa]|inconnue?|non (?:fourni|precise)e?"
)


def read_yes_no(text: str, language: str = "en") -> bool:
    """Read an answer such as "yes, please" or "sí". Raise `ValueError` for anything else."""
    codes = {"en", base_language(language)} & _YES.keys()
    said = {part.strip() for part in re.split("[,.!¡]", _COURTESY.sub("", fold(text)))} - {""}
    for answer, words in ((True, _YES), (False, _NO)):
        if said and said <= {word for code in codes for word in words[code].split("|")}:
            return answer
    raise ValueError("should be yes or no")


def is_blank(given: Any) -> bool:
    """Tell whether a value is null or empty text, which a model sends for what it lacks."""
    return given is None or (isinstance(given, str) and not given.strip())


def is_placeholder(text: str, field: str = "") -> bool:
    """Tell whether a model wrote a word such as "unknown" where it had no value.

    The field's name settles two words: "none" answers most questions but is nobody's name, and
    Null is a surname.
    """
    if len(text) > 40 or (text == "Null" and re.search("last|surname|family", field.lower())):
        return False
    word = fold(text).strip("<>[]()\"'. ")
    if word == "none":
        return "name" in field.lower()
    return bool(_PLACEHOLDER.fullmatch(word))


def is_left_out(given: Any) -> bool:
    """Tell whether a model meant to give no value, for an argument that "none" cannot answer."""
    return is_blank(given) or (isinstance(given, str) and is_placeholder(given, "name"))


def holds(condition: str | bool) -> bool:
    """Read what a condition's template gave. Text is true unless it is empty or says no."""
    text = str(condition).strip()
    try:
        return read_yes_no(text)
    except ValueError:
        return bool(text)
