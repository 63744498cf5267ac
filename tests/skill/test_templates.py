import json
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.skill.templates import OMITTED, Compiler, Template, TemplateFault, as_json, filters
from tests.support.custom_tools import MONDAY
from tests.support.fuzz import json_values

RESULT = {
    "id": 7,
    "items": [{"name": "tea", "price": 2.5}, {"name": "jam", "price": 4}],
    "by_id": {"7": "Ann"},
    "at": "2027-03-04T20:30:00Z",
    "none": None,
    "word": "soon",
}


def scope(result=RESULT):
    return {"result": result, "args": {}, "state": {}, "now": MONDAY}


def text(source, result=RESULT):
    return Template.of(source).text(scope(result))


def faults(source):
    compiler = Compiler(owner="act", parameters=["slot"])
    compiler.text(source)
    return " ".join(map(str, compiler.faults))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("{{ result.items | map(attribute='name') | join(' and ') }}", "tea and jam"),
        ("{{ result.items | join(', ', attribute='name') | title }}", "Tea, Jam"),
        ("{{ '/'.join(result.by_id.values()) }}", "Ann"),
        (
            "{% for i in result.items %}{{ loop.index }}. {{ i.name }} {% endfor %}",
            "1. tea 2. jam ",
        ),
        ("{% for k, v in result.by_id.items() %}{{ k }}={{ v }}{% endfor %}", "7=Ann"),
        (
            "{% for i in result.items %}{{ i.name }}{{ '+' if not loop.last }}{% endfor %}",
            "tea+jam",
        ),
        ("${{ '%.2f' | format(result.items | sum(attribute='price')) }}", "$6.50"),
        ("{{ '{:,.1f}'.format(result.id * 1000) }}", "7,000.0"),
        ("{{ (result.items | sort(attribute='price') | last).name }}", "jam"),
        ("{{ result.items | selectattr('price', 'gt', 3) | list | length }}", "1"),
        ("{{ result.items[-1].name }} {{ result.items[:1] | length }}", "jam 1"),
        ("{{ result.by_id[result.id] }}", "Ann"),
        ("{{ result.at | date }}", "Thursday, March 4, 2027 at 2:30 PM"),
        ("{{ '2027-03-04' | date }} {{ now | date('%H:%M') }}", "Thursday, March 4, 2027 10:30"),
        (
            "{{ now }} {{ now.year }} {{ now.strftime('%A') }}",
            "2027-03-01T10:30:00-06:00 2027 Monday",
        ),
        ("{{ result.a.b | default('-') }}{{ result.none | default('-') }}", "--"),
        ("{{ result.a is defined }} {{ result.word | int(0) }}", "false 0"),
        ("{% if args.slot or state.a.b %}set{% else %}unset{% endif %}", "unset"),
        ("{% set n = '2.0' | int ** 3 %}{{ n ~ '!' }}", "8!"),
        ("{{ result.by_id }} {{ result.word | tojson }}", '{"7": "Ann"} "soon"'),
        ("{% raw %}{{ as typed }}{% endraw %}", "{{ as typed }}"),
    ],
)
def test_everyday_templates(source, said):
    assert text(source) == said


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ result.name }}", "result.name is missing"),
        ("{{ result.none }}", "result.none is missing"),
        ("{{ result.none | upper }}", "result.none is missing"),
        ("{{ 'Dr ' ~ result.none }}", "result.none is missing"),
        ("{{ result.items[5].name }}", "result.items.5 is missing"),
        ("{{ result.a * 2 }}", "result.a is missing"),
        ("{{ result.a | int }}", "result.a is missing"),
        ("{{ [result.a] }}", "result.a is missing"),
        ("{{ '%s' | format(result.none) }}", "is missing"),
        ("{{ result.word.title }}", "result.word.title is missing"),
        ("{% if result.a %}{% endif %}", "result.a is missing"),
        ("{% for a in result.a %}{% endfor %}", "result.a is missing"),
        ("{{ result.items | map(attribute='size') | join }}", "size is missing"),
        ("{{ result.word | int }}", "not a number"),
        ("{{ result.word | date }}", "ISO 8601"),
        ("{{ 1 / (result.id - 7) }}", "ZeroDivisionError"),
    ],
)
def test_a_missing_or_unfit_value_is_never_blank_or_zero(source, words):
    with pytest.raises(TemplateFault, match=words):
        text(source)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ args.slot", "not a valid template"),
        ("a\n{% if args.slot %}", "on its line 2"),
        ("{{ slot }}", 'did you mean "args.slot"?'),
        ("{{ arg.slot }}", 'did you mean "args"?'),
        ("{{ call.number }}", 'call has no "number"'),
        ("{{ args.slot | uper }}", 'did you mean "upper"?'),
        ("{{ args.slot is defind }}", 'did you mean "defined"?'),
        ("{{ args.slot.zfill(9) }}", 'unknown method "zfill"'),
        ("{{ args.slot | attr('__class__') }}", 'unknown filter "attr"'),
        ("{{ namespace(a=1) }}", 'unknown function "namespace"'),
        ("{% include 'agent.yaml' %}", "the only tags"),
        ("{% macro m() %}{{ m() }}{% endmacro %}", "the only tags"),
        ("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_template_is_found_at_load(source, words):
    assert words in faults(source)


@pytest.mark.parametrize(
    "source",
    [
        "{{ result.word.__class__ }}",
        "{{ now['__class__'] }}",
        "{{ range.__globals__ }}",
        "{{ '{0.__class__}'.format(result.word) }}",
        "{{ [now] | map(attribute='__class__') | list }}",
        "{{ [now] | map('_method', '__getattribute__', '__class__') | list }}",
        "{{ (result.items | select).gi_frame }}",
    ],
)
def test_a_template_reaches_no_python_internals(source):
    with pytest.raises(TemplateFault):
        text(source)


@pytest.mark.parametrize(
    "source",
    [
        "{% for a in result.ids %}{% for b in result.ids %}{% endfor %}{% endfor %}",
        "{% for a in result.ids %}{{ result.text ~ a }}{% endfor %}",
        "{% for a in result.ids if -a in result.ids %}{% endfor %}",
        "{{ result.ids | select('in', result.ids) | list | length }}",
        "{{ result.lists | sum(start=[]) | length }}",
        "{{ result.ids | join(result.text) }}",
        "{{ result.text | replace('x', result.text) }}",
        "{{ range(result.n) | list }}",
        "{{ 'x' * result.n }}",
        "{{ result.n ** result.n }}",
        "{{ 1 | round(result.n, 'ceil') }}",
        "{{ '%*d' | format(result.n, 1) }}",
        "{{ '{:{}}'.format(1, result.n) }}",
        "{{ now | date('%' ~ result.n ~ 'Y') }}",
    ],
)
def test_no_value_makes_a_template_hog_the_processor(source):
    large = {"ids": list(range(300_000)), "lists": [[1]] * 900_000, "text": "x" * 2**20, "n": 10**9}
    with pytest.raises(TemplateFault):
        text(source, large)


@given(st.text(st.sampled_from("{}%#$ 7*a/&\n")))
def test_a_value_is_encoded_and_never_run(value):
    template = Template.of("/a/{% for _ in [1] %}{{ result | string }}{% endfor %}?b")
    assert template.text(scope(value)) == f"/a/{value}?b"
    assert template.text(scope(value), quote) == f"/a/{quote(value)}?b"


@given(json_values)
def test_a_lone_value_comes_back_as_it_was(value):
    try:
        expected = json.dumps(value, allow_nan=False, ensure_ascii=False).encode(errors="replace")
    except ValueError:
        with pytest.raises(TemplateFault):
            Template.of("{{ result }}").value(scope(value))
    else:
        assert as_json(Template.of("{{ result }}\n").value(scope(value))).encode() == expected


_expressions = st.recursive(
    st.sampled_from(["result", "args.a", "state", "now", "0", "'a'", "none", "[]", "range(3)"]),
    lambda inner: st.one_of(
        st.builds("({}).{}".format, inner, st.sampled_from(["a", "0", "items()", "format(1)"])),
        st.builds("({}).{}({})".format, inner, st.sampled_from(sorted(filters.METHODS)), inner),
        st.builds("({} | {})".format, inner, st.sampled_from(sorted(filters.FILTERS))),
        st.builds("({} | {}({}))".format, inner, st.sampled_from(sorted(filters.FILTERS)), inner),
        st.builds("({} {} {})".format, inner, st.sampled_from([*"+-*/%~<", "**", "if"]), inner),
        st.builds("({})[{}]".format, inner, inner),
    ),
    max_leaves=5,
)
_TOKENS = "{{ }} {% %} {# #} for in if else endif endfor set = result . | ( ) [ ] : , ' 1 a loop *"


@given(
    _expressions.map("{{{{ {} }}}}".format)
    | st.lists(st.sampled_from(_TOKENS.split()), max_size=12).map(" ".join),
    json_values,
)
def test_any_template_gives_a_value_or_a_fault(source, result):
    for how in (Template.text, Template.value, Template.condition):
        with suppress(TemplateFault):
            value = how(Template.of(source), scope(result))
            assert value is OMITTED or json.dumps(value, allow_nan=False)
