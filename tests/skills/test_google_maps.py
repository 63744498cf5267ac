import pytest

from tests.fakes.google import error
from tests.support.services import LOOKUPS

DIRECTIONS, PLACES = LOOKUPS["directions"], LOOKUPS["places"]


@pytest.fixture
def fake():
    with DIRECTIONS.fake() as running:
        yield running


async def test_directions_begin_with_the_time_and_distance(fake):
    assert (await DIRECTIONS.ask(fake)).response == (
        "The driving route from Home to the zoo takes 10 minutes and is 3.2 miles, via Elm St. "
        "Turn left onto Elm St. Pass the library (980 feet)."
    )
    assert "routingPreference" not in fake.requests[0].json


@pytest.mark.parametrize(
    ("mode", "sent", "is_beta"),
    [
        ("Driving", "DRIVE", False),
        ("walking", "WALK", True),
        ("bicycling", "BICYCLE", True),
        ("transit", "TRANSIT", False),
    ],
)
async def test_every_mode_works_and_only_driving_asks_for_traffic(fake, mode, sent, is_beta):
    outcome = await DIRECTIONS.ask(fake, {"mode": mode}, traffic=True)
    trip = fake.requests[0].json
    assert (outcome.ok, trip["travelMode"]) == (True, sent)
    assert ("routingPreference" in trip) == (sent == "DRIVE")
    assert ("in beta" in outcome.response) == is_beta


async def test_a_ride_names_its_line_and_stops(fake):
    outcome = await DIRECTIONS.ask(fake, default_mode="transit")
    assert outcome.response.endswith("Bus towards Airport, line 14, from Elm St to Zoo Gate.")


@pytest.mark.parametrize(
    ("region", "units", "meters", "seconds", "spoken"),
    [
        ("DE", None, 5200, 3660, "1 hour 1 minute and is 5.2 kilometers"),
        ("DE", None, 0, 0, "1 minute and is 0 meters"),
        ("US", "metric", 1000, 7199, "2 hours and is 1 kilometer"),
        ("GB", None, 4_500_000, 150_000, "41 hours 40 minutes and is 2,796 miles"),
    ],
)
async def test_times_and_distances_read_naturally(fake, region, units, meters, seconds, spoken):
    fake.meters, fake.seconds = meters, seconds
    outcome = await DIRECTIONS.ask(fake, settings={"region": region}, units=units)
    assert f"takes {spoken}, via" in outcome.response


async def test_a_long_route_is_cut_and_says_so(fake):
    fake.turns = 40
    assert (await DIRECTIONS.ask(fake)).response.endswith("goes on for 28 more steps.")


async def test_the_dearer_fields_of_a_place_are_asked_for_only_when_wanted(fake):
    assert (await PLACES.ask(fake)).response.splitlines()[0] == "Rye House, at 1 Elm St, Tulsa."
    assert (await PLACES.ask(fake, place_details=True)).response.splitlines() == [
        "Rye House, at 1 Elm St, Tulsa, phone (918) 555-0101, rated 4.5 out of 5, open now.",
        "Crumb, at 2 Elm St, Tulsa, phone (918) 555-0102, rated 4.5 out of 5, closed now.",
        "Oven Door, at 3 Elm St, Tulsa, phone (918) 555-0103, rated 4.5 out of 5, closed now.",
    ]


async def test_a_quota_by_the_minute_is_retried(fake):
    fake.script = [error(429, "Quota exceeded for limit 'Requests per minute'.")]
    assert (await PLACES.ask(fake)).ok


async def test_an_api_that_is_not_enabled_is_named_in_the_log(fake, capsys):
    fake.is_enabled = False
    assert not (await PLACES.ask(fake)).ok
    assert "Places API (New)" in capsys.readouterr().err


async def test_routes_knows_britain_as_uk(fake):
    assert (await DIRECTIONS.ask(fake, settings={"region": "GB"})).ok
    assert fake.requests[0].json["regionCode"] == "uk"
