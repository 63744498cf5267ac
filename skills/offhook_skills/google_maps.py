"""This module holds the skill that gives directions and finds places."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AliasPath, BaseModel, ConfigDict, Field, SecretStr
from pydantic.alias_generators import to_camel

from offhook import FromEnv, ServiceConfig, Skill, counted, tool
from offhook_skills._google import GoogleService
from offhook_skills._lookups import AnyCase, QueryText, language_of, sentence, speakable

Mode = Literal["driving", "walking", "bicycling", "transit"]

_MODES = {"driving": "DRIVE", "walking": "WALK", "bicycling": "BICYCLE", "transit": "TRANSIT"}
_ROUTE_FIELDS = (
    "routes.distanceMeters,routes.duration,routes.description,routes.warnings,"
    "routes.legs.steps.distanceMeters,routes.legs.steps.navigationInstruction,"
    "routes.legs.steps.transitDetails"
)
_PLACE_FIELDS = "places.displayName,places.formattedAddress"
_DETAIL_FIELDS = ",places.rating,places.nationalPhoneNumber,places.currentOpeningHours.openNow"
# Google's terms require that the user be told this.
_BETA = "Tell the caller that {} routes are in beta, and may lack proper paths."
_REGIONS_WITH_MILES = {"US", "GB", "PR", "LR", "MM"}
_METERS_PER_MILE = 1609.344
_MOST_STEPS = 12
_MOST_PLACES = 3


class Maps(GoogleService):
    """This is what the two Google Maps APIs share."""

    advice = {
        "bad_key": "check api_key or GOOGLE_MAPS_API_KEY",
        "forbidden": "enable billing, the Routes API and Places API (New) for this key",
    }


class RoutesApi(Maps):
    """This is the Routes API."""

    name = "Google Routes"
    url = "https://routes.googleapis.com"


class PlacesApi(Maps):
    """This is the Places API (New)."""

    name = "Google Places"
    url = "https://places.googleapis.com"


class MapsRecord(BaseModel):
    """This is the base of Google's replies.

    Google leaves out whatever is zero or empty, so every field has a default.
    """

    model_config = ConfigDict(alias_generator=to_camel)


class Ride(MapsRecord):
    """This is the part of a step that is taken by bus or train."""

    number: str = Field("", validation_alias=AliasPath("transitLine", "nameShort"))
    line: str = Field("", validation_alias=AliasPath("transitLine", "name"))
    start: str = Field("", validation_alias=AliasPath("stopDetails", "departureStop", "name"))
    end: str = Field("", validation_alias=AliasPath("stopDetails", "arrivalStop", "name"))


class RouteStep(MapsRecord):
    """This is one instruction of a route."""

    distance_meters: int = 0
    words: str = Field("", validation_alias=AliasPath("navigationInstruction", "instructions"))
    transit_details: Ride | None = None


class Leg(MapsRecord):
    """This is the stretch between two waypoints."""

    steps: list[RouteStep] = []


class FoundRoute(MapsRecord):
    """This is one way from the origin to the destination."""

    distance_meters: int = 0
    duration: str = Field("0s", pattern=r"^\d{1,9}(\.\d+)?s$")
    description: str = ""
    warnings: list[str] = []
    legs: list[Leg] = []


class FoundRoutes(MapsRecord):
    """This is the answer of the Routes API."""

    routes: list[FoundRoute] = []


class FoundPlace(MapsRecord):
    """This is a business or a landmark."""

    name: str = Field("", validation_alias=AliasPath("displayName", "text"))
    formatted_address: str = ""
    national_phone_number: str = ""
    rating: float | None = None
    is_open: bool | None = Field(None, validation_alias=AliasPath("currentOpeningHours", "openNow"))


class FoundPlaces(MapsRecord):
    """This is the answer of the Places API."""

    places: list[FoundPlace] = []


class GoogleMaps(Skill):
    """Gives directions and finds places, with Google's Routes and Places APIs."""

    tags = ("lookup",)

    class Config(ServiceConfig):
        """These are the options of `google_maps`."""

        api_key: Annotated[SecretStr | None, FromEnv("GOOGLE_MAPS_API_KEY")] = Field(
            None, description="A key for the Routes API and Places API (New)."
        )
        default_mode: Mode = Field("driving", description="How the caller travels, unless told.")
        units: Literal["metric", "imperial"] | None = Field(
            None, description="Kilometers or miles. By default, those of the agent's region."
        )
        traffic: bool = Field(
            False, description="Allow for traffic when driving. Google charges more for it."
        )
        place_details: bool = Field(
            False,
            description="Add a place's phone number, rating and whether it is open. "
            "Google charges more for it.",
        )

    config: Config

    async def setup(self) -> None:
        key = {"X-Goog-Api-Key": self.config.api_key}
        details = _DETAIL_FIELDS if self.config.place_details else ""
        mask = "X-Goog-FieldMask"
        self._routes = await RoutesApi.open(self, headers={**key, mask: _ROUTE_FIELDS})
        self._places = await PlacesApi.open(self, headers={**key, mask: _PLACE_FIELDS + details})
        self._locale = {"languageCode": language_of(self), "regionCode": self.agent.region}
        usual = "imperial" if self.agent.region in _REGIONS_WITH_MILES else "metric"
        self._units = self.config.units or usual

    # Google's terms forbid keeping these replies, so neither tool caches.
    @tool
    async def get_directions(
        self,
        origin: QueryText,
        destination: QueryText,
        mode: Annotated[Mode | None, AnyCase] = None,
    ) -> str:
        """Get a route. Say its time and distance, and the steps only if asked.

        Args:
            origin: An address or place, with its town.
            destination: An address or place, with its town.
            mode: Only if the caller says.
        """
        mode = mode or self.config.default_mode
        trip = {
            "origin": {"address": origin},
            "destination": {"address": destination},
            "travelMode": _MODES[mode],
            "units": self._units.upper(),
            **self._locale,
            # Routes wants the country's top-level domain, where Places wants its ISO code.
            "regionCode": "uk" if self.agent.region == "GB" else self.agent.region.lower(),
        }
        if self.config.traffic and mode == "driving":  # With any other mode, it is an error.
            trip["routingPreference"] = "TRAFFIC_AWARE"
        path = "/directions/v2:computeRoutes"
        found = await self._routes.post(path, FoundRoutes, trip, safe=True)
        if not found.routes:
            return f"No {mode} route was found from {origin} to {destination}. Check both places."
        route = found.routes[0]
        via = f", via {speakable(route.description)}" if route.description else ""
        lead = (
            f"The {mode} route from {origin} to {destination} takes {_time(route.duration)} "
            f"and is {self._length(route.distance_meters)}{via}"
        )
        beta = [_BETA.format(mode)] if mode in ("walking", "bicycling") else []
        parts = [lead, *beta, *map(speakable, route.warnings[:3]), *self._steps(route)]
        return " ".join(map(sentence, parts))

    @tool
    async def find_place(self, query: QueryText) -> str:
        """Find the address of a business or landmark.

        Args:
            query: As in "pharmacy in Tulsa".
        """
        search = {"textQuery": query, "pageSize": _MOST_PLACES, **self._locale}
        found = await self._places.post("/v1/places:searchText", FoundPlaces, search, safe=True)
        lines = [sentence(_describe(place)) for place in found.places[:_MOST_PLACES]]
        return "\n".join(lines) or f'No place was found for "{query}".'

    def _steps(self, route: FoundRoute) -> Iterable[str]:
        steps = [s for leg in route.legs for s in leg.steps if s.words or s.transit_details]
        for step in steps[:_MOST_STEPS]:
            words = step.words.replace("\n", ". ")
            if ride := step.transit_details:
                line = ride.number or ride.line
                stops = ride.start and ride.end and f"from {ride.start} to {ride.end}"
                yield speakable(", ".join(filter(None, [words, line and f"line {line}", stops])))
            else:
                length = step.distance_meters
                yield speakable(words) + (f" ({self._length(length)})" if length else "")
        if len(steps) > _MOST_STEPS:
            yield f"The route goes on for {counted(len(steps) - _MOST_STEPS, 'more step')}"

    def _length(self, meters: int) -> str:
        imperial = self._units == "imperial"
        large = meters / (_METERS_PER_MILE if imperial else 1000)
        if imperial and large < 0.2:
            return f"{round(meters / 0.3048, -1 if meters > 3 else 0):,g} feet"
        if not imperial and large < 1:
            return counted(meters, "meter")
        return counted(round(large, 1 if large < 100 else 0), "mile" if imperial else "kilometer")


def _time(duration: str) -> str:
    hours, minutes = divmod(max(round(float(duration.removesuffix("s")) / 60), 1), 60)
    return " ".join(counted(n, unit) for n, unit in ((hours, "hour"), (minutes, "minute")) if n)


def _describe(place: FoundPlace) -> str:
    facts = [
        speakable(place.name),
        place.formatted_address and f"at {speakable(place.formatted_address)}",
        place.national_phone_number and f"phone {speakable(place.national_phone_number)}",
        f"rated {place.rating:g} out of 5" if place.rating else "",
        {True: "open now", False: "closed now", None: ""}[place.is_open],
    ]
    return ", ".join(filter(None, facts))
