"""These check what `offhook doctor` says about a SignalWire account."""

import pytest

from offhook.config.environment import Settings
from offhook.diagnostics.account import examine_account
from tests.fakes.signalwire_chat import FakeSignalWireChat

LOCAL = "+12025550100"


@pytest.fixture
def platform():
    with FakeSignalWireChat() as fake:
        fake.add(LOCAL, number_type="longcode")
        yield fake


async def examine(platform, skills=(), **env):
    settings = Settings.from_env(platform.env | env)
    return {found.check: found async for found in examine_account(settings, skills)}


async def test_a_sound_account_passes_and_nothing_is_changed_or_billed(platform):
    platform.register(LOCAL)
    platform.add("+18005550100", number_type="toll-free")
    platform.add("+14165550100", number_type="longcode")
    found = await examine(platform)
    assert {check: one.level for check, one in found.items()} == dict.fromkeys(
        ("Account", "Trial", "Texts"), "ok"
    )
    assert [seen.json["method"] for seen in platform.changes] == ["chat_log"]


@pytest.mark.parametrize("scope", ["Numbers", "Voice", "Messaging", "Chat", "DataSphere"])
async def test_each_missing_scope_is_named(platform, scope):
    platform.scopes = (platform.scopes | {"datasphere"}) - {scope.lower()}
    found = await examine(platform, ["datasphere"])
    assert (found[scope].level, f"tick {scope}" in found[scope].fix) == ("warn", True)
    assert scope not in found["Account"].text


async def test_a_wrong_token_is_one_failure(platform):
    [found] = (await examine(platform, SIGNALWIRE_API_TOKEN="PT-another-token")).values()
    assert (found.level, "SIGNALWIRE_API_TOKEN" in found.fix) == ("FAIL", True)


@pytest.mark.parametrize(("is_verified", "level"), [(True, "note"), (False, "warn")])
async def test_an_account_that_may_be_on_trial_is_told_what_that_stops(
    platform, is_verified, level
):
    platform.behaviour.is_verified = is_verified
    found = await examine(platform)
    assert (found["Trial"].level, "Chat" in found) == (level, False)
    assert "only from numbers that you have verified" in found["Trial"].text


@pytest.mark.parametrize("states", [None, ("pending", "completed"), ("active", "pending")])
async def test_a_local_number_outside_an_active_campaign_is_a_warning(platform, states):
    if states:
        platform.register(LOCAL, *states)
    found = (await examine(platform))["Texts"]
    assert (found.level, LOCAL in found.text) == ("warn", True)


async def test_only_this_servers_numbers_need_registering_once_it_has_some(platform):
    platform.add("+12025550101", call_relay_script_url="https://user:secret@agent.example.com/")
    platform.register("+12025550101")
    found = await examine(platform, SWML_PROXY_URL_BASE="https://agent.example.com")
    assert found["Texts"].level == "ok"


async def test_without_credentials_it_says_what_it_could_not_check(platform):
    [found] = (await examine(platform, SIGNALWIRE_API_TOKEN="")).values()
    assert (found.level, platform.requests) == ("note", [])
    assert all(words in found.text for words in ("trial mode", "10DLC"))
