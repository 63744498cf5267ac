"""A value is accepted only if it is understood whole. Today is Monday, March 1, 2027."""

from contextlib import suppress
from datetime import date, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from offhook import Harness
from offhook.skill.fields import (
    Duration,
    FieldSpec,
    Reader,
    read_time,
    say_day,
    say_duration,
    say_time,
    time_readings,
)
from tests.skill.test_fields import UNDERSTOOD, cases
from tests.support.custom_tools import MONDAY, run_tool, with_skills

REGIONS = {"en": "US", "es": "ES", "fr": "FR", "de": "DE"}


def reader(kind, language="en", now=MONDAY, name="value", **rules):
    spec = FieldSpec(name=name, type=kind, **rules)
    return Reader(spec, REGIONS[language], lambda: now, f"{language}-{REGIONS[language]}")


def examples(table):
    """Each line of the table has a language, a type, a result and the ways to say it."""
    rows = [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()]
    return [(*row[:3], said) for row in rows for said in row[3:]]


READ = examples("""
en | email | ann@example.com | that's ann at example dot com | ann at the rate example dot com
en | email | ann85@example.com | ann 85 at example dot com | a n n 8 5 at example.com
es | email | ana_b@example.com | ana guion bajo b arroba example punto com
fr | email | anne.b@example.com | c'est anne point b arobase example point com
en | date | 2027-03-01 | tonight at 8 | this evening | today at noon
en | date | 2027-03-02 | tomorrow at 3pm | at 7 tomorrow evening | tomorrow morning at nine thirty
en | date | 2027-03-04 | Thursday at nine thirty | Thursday 9:30 | half past two on Thursday
en | date | 2027-03-05 | 2027-03-05T14:30:00 | 2027-03-05T14:30:00Z | March 5 10 p.m. | the 5th
en | date | 2027-03-07 | the seventh in the evening | Sunday afternoon
en | date | 2027-03-12 | a week on Friday | a week from Friday | Friday the 12th
en | date | 1985-05-21 | 5 21 1985 | 21.05.1985 | 21-May-1985
es | date | 2027-03-01 | hoy | esta mañana | el primero de marzo | esta noche
es | date | 2027-03-02 | mañana | Mañana por la mañana | manana a las tres | tomorrow | 2027-03-02
es | date | 2027-03-03 | pasado mañana | el miércoles | dentro de dos días | el día 3
es | date | 2027-03-12 | el viernes 12 | viernes 12 de marzo | el viernes de la próxima semana
es | date | 2027-03-12 | el viernes 12 por la tarde | viernes 12 a las cinco
fr | date | 2027-03-12 | vendredi 12 au soir
es | date | 1985-05-22 | veintidós de mayo de mil novecientos ochenta y cinco
es | date | 2027-02-22 | hace una semana
fr | date | 2027-03-01 | aujourd’hui | ce soir | cet après-midi | le 1er mars | le premier mars
fr | date | 2027-03-02 | demain | demain matin | demain à 14h30 | mardi
fr | date | 2027-03-03 | après-demain | dans deux jours | mercredi 3
fr | date | 2027-03-07 | le sept mars | dimanche après-midi
fr | date | 2027-09-23 | le 23 sept. 2027 | le vingt-trois septembre | 23 sept
fr | date | 2027-03-26 | March twenty six | vendredi vingt-six mars
en | time | 14:30 | half past two in the afternoon | 2:30 p.m. | two thirty pm | 14:30 | 1430
en | time | 14:30 | 2027-03-05T14:30:00 | fourteen thirty | at 2.30PM | this afternoon at 2:30
en | time | 09:05 | nine oh five a.m. | 09:05 | five past nine in the morning
en | time | 10:30 | 10:30 AM | 10:30:00 | ten-thirty in the morning
en | time | 12:00 | noon | midday | twelve noon | 12 pm
en | time | 00:00 | midnight | 12 am | twelve at night | 24:00
en | time | 11:45 | a quarter to noon | quarter to twelve in the morning
en | time | 12:45 | quarter to one pm
en | time | 19:00 | seven in the evening | seven o'clock tonight | 7pm | around 7 at night
es | time | 14:30 | a las dos y media de la tarde | las 14:30 | 2:30 p. m.
es | time | 08:45 | las nueve menos cuarto de la mañana | un cuarto para las nueve de la mañana
es | time | 13:00 | la una de la tarde | a la 1 del mediodía
es | time | 12:00 | al mediodía | las doce del mediodía
fr | time | 14:30 | deux heures et demie de l'après-midi | 14h30 | quatorze heures trente
fr | time | 12:30 | midi et demi
fr | time | 19:45 | huit heures moins le quart du soir | à 19 h 45
en | number | 2.5 | two and a half | 2 and a half
en | number | -2.5 | minus two and a half
en | number | 5000 | 5 thousand | five thousand
en | number | 12 | a dozen | one dozen
en | number | 6 | half a dozen
en | number | 1500000 | 1.5 million | one and a half million
es | number | 2.5 | 2,5 | 2.5 | dos y medio | dos coma cinco | two and a half
es | number | 12000 | doce mil | 12 mil | 12 000 | 12000 | 12.000,00 | 12,000.00
es | number | 23 | veintitrés | veintitres
fr | number | 97 | quatre-vingt-dix-sept
fr | number | 6 | une demi-douzaine | six
de | number | 1234.5 | 1.234,5
en | phone | +12025550143 ext. 12 | 202 555 0143 ext 12 | (202) 555-0143 x12
en | phone | +12025550143 ext. 12 | 202 555 0143, extension one two | +12025550143 ext. 12
en | phone | +525555550143 | +52 1 55 5555 0143 | +52 55 5555 0143
en | phone | +15555550143 | 555 555 0143
es | phone | +34612345678 | seis uno dos tres cuatro cinco seis siete ocho
fr | phone | +33612345678 | zéro six douze trente-quatre cinquante-six soixante-dix-huit
en | yes_no | True | Yes, that's right.
es | yes_no | True | sí | Sí, claro | si por favor | yes
es | yes_no | False | No, gracias | claro que no
fr | yes_no | True | oui | Oui, s’il vous plaît | d'accord
fr | yes_no | False | non merci
""")
ASKED = examples("""
en | email | more than one way | a for apple n n at example dot com | ann lee at example dot com
en | email | more than one way | ann no sorry anna at example dot com | chris is cool at example.com
en | email | more than one way | ann at example dot com. Thanks | ann at my example dot com
en | date | should be one day | Thursday nine thirty | seven in the evening | nine thirty | 9.30
en | date | should be one day | seven | Friday 12 | at 3pm | this | March 5 1430 | 10-15
en | date | should be one day | tomorrow or Friday | not tomorrow | May 4 at 2005 | two days Friday
en | date | ask the caller which | Friday at midnight | tonight at 1 am | 2027-03-05T00:00:00Z
es | date | should be one day | a las siete de la tarde | por la mañana | en quince días
es | date | ask the caller which | el próximo viernes | el viernes que viene | 3/4
fr | date | should be one day | sept heures du soir | dans huit jours | sept
fr | date | ask the caller which | vendredi prochain
en | time | 2:30 AM or 2:30 PM | half past two | 2:30 | two thirty
en | time | AM or PM | nine thirty | 10:30 | seven | twelve in the morning | ten to twelve pm
en | time | one time of day | nine to five | 9-10 | after three | morning | 25:00 | 9:75 | 15 am
en | time | one time of day | two in the evening | three or four pm | 3 pm Eastern | March 5
en | time | no timezone | 2027-03-05T14:30:00Z
es | time | AM or PM | a las dos y media | las doce de la mañana
fr | time | AM or PM | neuf heures | 9h30
en | number | should be a number | a million and a half | a couple | 5 1000 | 5² | 1½ | dozens
es | number | could be | 12.000 | 1.500 | 2,750
de | number | could be | 1.500
en | phone | not a number in use | 999 911 4011 | 202 111 0143
en | phone | area code | 202 555 0143 ext | 202 555 0143 or 0144
en | yes_no | yes or no | yes, no | no problem | thanks | sí
fr | yes_no | yes or no | merci | peut-être
en | text | placeholder | null | NULL | Unknown | N/A | not provided | <unknown>
es | text | placeholder | desconocido
""")


@pytest.mark.parametrize(("language", "kind", "value", "said"), READ)
def test_a_spoken_value_is_read(language, kind, value, said):
    assert str(reader(kind, language).read(said)) == value


@pytest.mark.parametrize(("language", "kind", "words", "said"), ASKED)
def test_a_value_that_is_not_understood_whole_is_asked_again(language, kind, words, said):
    with pytest.raises(ValueError, match=words):
        reader(kind, language).read(said)


STRAY = """um sorry no not or maybe about before after until except next last banana please is my
    and for to at a i it well like then pues quizás o euh ou pas"""
PHRASES = [
    *((language, kind, said) for language, kind, _, said in READ),
    *(("en", kind, said) for kind, said, _ in cases(UNDERSTOOD) if isinstance(said, str)),
]


def changes_the_meaning(kind, word):
    """A letter may be part of an address, "o" is a zero, and "last Friday" is another day."""
    meaningful = {"email": "a i o", "date": "next last at about o"}
    return word in meaningful.get(kind, "o").split()


@given(st.sampled_from(PHRASES), st.data())
def test_a_value_with_a_stray_word_is_never_accepted_as_something_else(phrase, data):
    language, kind, said = phrase
    field, words = reader(kind, language), said.split()
    place = data.draw(st.integers(0, len(words)))
    for stray in STRAY.split():
        value = None
        with suppress(ValueError):
            value = field.read(" ".join([*words[:place], stray, *words[place:]]))
        assert value in (None, field.read(said)) or changes_the_meaning(kind, stray), stray


WORDS = sorted({word for *_, said in READ + ASKED for word in said.split()})


@pytest.mark.parametrize("kind", ["date", "time", "number", "email", "phone", "yes_no"])
@given(st.sampled_from(sorted(REGIONS)), st.lists(st.sampled_from(WORDS), max_size=5))
def test_any_words_are_read_or_refused_in_words_for_the_model(kind, language, words):
    field = reader(kind, language)
    try:
        assert field.say(field.read(" ".join(words)))
    except ValueError as error:
        assert str(error).split()[0] in ("should", "could", "is", "needs", "names")


@given(st.times(), st.sampled_from(sorted(REGIONS)))
def test_a_time_that_is_read_back_is_understood(at, language):
    assert read_time(say_time(at), language=language) == time(at.hour, at.minute)


@given(st.times())
def test_a_time_on_either_clock_is_among_its_readings(at):
    for text in (f"{at:%H:%M}", f"{at.hour % 12 or 12}:{at:%M}"):
        assert time(at.hour, at.minute) in time_readings(text)


@pytest.mark.parametrize("said", ["01:00 PM", "1:00:00 PM", "01 in the afternoon"])
def test_a_padded_time_keeps_its_half_of_the_day(said):
    assert time_readings(said) == [time(13)]


def test_the_bounds_of_a_time_settle_morning_or_evening():
    field = reader("time", minimum="9:00", maximum="5pm")
    assert [field.read(said) for said in ("half past two", "nine thirty")] == ["14:30", "09:30"]
    assert field.say("14:30") == "2:30 PM"
    for said, words in (("seven", "neither is within"), ("7 pm", "at or before 5 PM")):
        with pytest.raises(ValueError, match=words):
            field.read(said)


def test_tomorrow_is_in_doubt_just_after_midnight_but_not_as_a_rule():
    field = reader("date", now=MONDAY.replace(hour=0), minimum="tomorrow")
    assert field.read("Friday") == "2027-03-05"
    with pytest.raises(ValueError, match=r"March 1, .* or .*March 2, "):
        field.read("tomorrow morning")


def test_a_json_number_is_the_same_in_any_language():
    assert reader("number", "es", maximum=1.125).read(1.125) == 1.125


def test_a_choice_is_matched_without_its_accents_unless_they_tell_two_apart():
    assert reader("choice", choices=["révision", "pneus"]).read("Revision") == "révision"
    field = reader("choice", choices=["pâte", "pâté"])
    assert field.read("pâté") == "pâté"
    with pytest.raises(ValueError, match="one of"):
        field.read("pate")


def test_a_word_that_can_be_a_real_answer_is_no_placeholder():
    assert reader("choice", choices=["petrol", "unknown"]).read("Unknown") == "unknown"
    assert reader("text", name="allergies").read("none") == "none"
    assert reader("text", name="last_name").read("Null") == "Null"
    assert reader("text", name="full_name").is_missing("None")


async def test_a_placeholder_leaves_a_field_still_needed():
    skills = {"info_gatherer": {"fields": [{"name": "full_name", "required": True}]}}
    async with with_skills(skills) as agent:
        assert (
            "Still needed: full_name" in (await agent.call("save_info", full_name="null")).response
        )
        assert not await agent.state()


async def test_an_operators_default_is_no_placeholder():
    parameters = [{"name": "make", "default": "unknown"}]
    assert (await run_tool(parameters=parameters, response="{{ args.make }}")).response == "unknown"


async def test_an_operators_default_is_never_in_doubt():
    parameters = [
        {"name": "day", "type": "date", "default": "tomorrow"},
        {"name": "at", "type": "time", "default": "9:30"},
    ]
    tool = {"name": "a", "description": "A.", "parameters": parameters, "response": "{{ args }}"}
    config = {"timezone": "America/Chicago", "skills": {"custom_skills": {"tools": [tool]}}}
    async with Harness(config=config, now=MONDAY.replace(hour=0)) as agent:
        assert (await agent.call("a")).response == '{"day": "2027-03-02", "at": "09:30"}'


def test_a_day_is_said_as_briefly_as_is_clear():
    days = [MONDAY.date() + timedelta(ahead) for ahead in (0, 1, 4, 365)]
    assert [say_day(day, date(2027, 3, 1)) for day in days] == [
        "today",
        "tomorrow, Tuesday, March 2",
        "Friday, March 5",
        "Tuesday, February 29, 2028",
    ]


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [("30s", 0.5), ("45m", 45), ("1h30m", 90), ("1.5 Hours", 90), ("60d", 86_400), (0, 0)],
)
def test_a_duration_is_read(typed, minutes):
    assert TypeAdapter(Duration).validate_python(typed) == timedelta(minutes=minutes)


@pytest.mark.parametrize("typed", [45, "1h30", "-5m", "2 months", "1,5h", "", None, "1:30"])
def test_an_unclear_duration_is_refused(typed):
    with pytest.raises(ValidationError, match="with its unit"):
        TypeAdapter(Duration).validate_python(typed)


@given(st.integers(0, 10**9).map(lambda seconds: timedelta(seconds=seconds)))
def test_a_duration_that_is_said_reads_as_itself(length):
    assert TypeAdapter(Duration).validate_python(say_duration(length)) == length
