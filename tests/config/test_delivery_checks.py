import pytest

from offhook import ConfigError, Harness
from tests.support.server import write

STAFF = "+12025550111"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("when: '{{ data.urgent '", "not a valid template"),
        ("when: data.urgent", "should be a template"),
        ("when: true", "should be a template"),
        ("when: '{{ args.urgent }}'", 'unknown name "args"'),
        ("when: '{{ data.outcomes.booked }}'", 'outcomes has no "booked"'),
        ("json: {a: ['{{ data.caler }}']}", 'did you mean "caller"'),
        ("json: {a: '{{ data.caller | shout }}'}", 'unknown filter "shout"'),
    ],
)
async def test_a_wrong_template_is_a_load_error_with_its_line(tmp_path, entry, words):
    yaml = f"prompt: a\ndeliver:\n- webhook:\n    url: https://crm.example.com/\n    {entry}"
    with pytest.raises(ConfigError, match=f"agent.yaml:5: .*{words}"):
        await Harness(config=write(tmp_path / "agent.yaml", yaml)).__aenter__()


async def test_a_number_that_is_none_is_a_load_error():
    with pytest.raises(ConfigError, match=r'sms\.to: "desk" should be a number'):
        await Harness(config={"deliver": {"sms": {"to": [STAFF, "desk"]}}}).__aenter__()


async def test_a_misspelt_event_and_missing_credentials_are_warned_of():
    config = {"deliver": {"sms": {"to": STAFF, "events": "messages.taken"}}}
    async with Harness(config=config, env={}) as harness:
        warnings = " ".join(map(str, harness.agent.warnings))
    assert 'did you mean "message.taken"' in warnings
    assert "SIGNALWIRE_API_TOKEN" in warnings
