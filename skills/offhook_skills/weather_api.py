"""This module holds the skill that tells the current weather."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, Field, SecretStr

from offhook import FromEnv, Service, ServiceConfig, Skill, counted, tool
from offhook_skills._lookups import QueryText, speakable

_PLACE_SECONDS = 24 * 3600
_WEATHER_SECONDS = 120
_UNITS = {
    "metric": ("degree", " Celsius", "meter", "second"),
    "imperial": ("degree", " Fahrenheit", "mile", "hour"),
    "standard": ("kelvin", "", "meter", "second"),
}
_POSTCODE = re.compile(r"(?=[^,]*\d)(\w{2,10})(?:[ -](\w{2,4}))?(?:, ?([A-Z]{2}))?")
_CITY_AND_STATE = re.compile(
    r"([^,]+), ?(A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]"
    r"|PA|RI|S[CD]|T[NX]|UT|V[AT]|W[AIVY])(?: \d{5})?",
    re.IGNORECASE,
)


class OpenWeatherMap(Service):
    """This is OpenWeatherMap's geocoder and its current weather."""

    name = "OpenWeatherMap"
    url = "https://api.openweathermap.org"
    advice = {"bad_key": "check api_key or WEATHER_API_KEY; a new key can take hours to work"}


class GeocodedPlace(BaseModel):
    """This is a place that the geocoder found."""

    name: str
    lat: float
    lon: float
    state: str | None = None
    country: str | None = None


class Sky(BaseModel):
    """This is one condition, such as light rain."""

    description: str


class Air(BaseModel):
    """This holds the temperature and the humidity."""

    temp: float
    feels_like: float | None = None
    humidity: float | None = None


class Wind(BaseModel):
    """This holds the wind's speed, in the units that were asked for."""

    speed: float | None = None


class Weather(BaseModel):
    """This is the current weather at one place."""

    main: Air
    weather: list[Sky] = []
    wind: Wind = Wind()


class WeatherApi(Skill):
    """Tells the current weather anywhere, from OpenWeatherMap."""

    tags = ("lookup",)

    class Config(ServiceConfig):
        """These are the options of `weather_api`."""

        api_key: Annotated[SecretStr | None, FromEnv("WEATHER_API_KEY")] = Field(
            None, description="An OpenWeatherMap key."
        )
        units: Literal["metric", "imperial", "standard"] = Field(
            "metric", description="Celsius (metric), Fahrenheit (imperial) or kelvin (standard)."
        )

    config: Config

    async def setup(self) -> None:
        self._service = await OpenWeatherMap.open(self, params={"appid": self.config.api_key})

    @tool
    async def get_weather(self, location: QueryText) -> str:
        """Get the weather now. It has no forecasts.

        Args:
            location: As in "Lyon, FR", "Tulsa, OK, US" or "74103, US".
        """
        place = await self._by_postcode(location) or await self._by_name(location)
        if not place:
            return f'No place called "{location}" was found. Ask for the city and its country.'
        where = {"lat": place.lat, "lon": place.lon, "units": self.config.units}
        now = await self._service.get("/data/2.5/weather", Weather, where, cache=_WEATHER_SECONDS)
        names = dict.fromkeys(filter(None, (place.name, place.state, place.country)))
        return f"The weather in {speakable(', '.join(names))}: {', '.join(self._describe(now))}."

    async def _by_postcode(self, location: str) -> GeocodedPlace | None:
        if not (match := _POSTCODE.fullmatch(location.upper())):
            return None
        area, rest, country = match.groups()
        # In some countries only the first half of a code is known, as of a ZIP+4.
        for code in [location.upper().partition(",")[0], *([area] if rest else [])]:
            query = {"zip": f"{code},{country or self.agent.region}"}
            if place := await self._service.find(
                "/geo/1.0/zip", GeocodedPlace, query, cache=_PLACE_SECONDS
            ):
                return place
        return None

    async def _by_name(self, location: str) -> GeocodedPlace | None:
        readings = [",".join(filter(None, map(str.strip, location.split(","))))]
        # The geocoder takes the CA of "San Jose, CA" for Canada unless a country follows.
        if match := _CITY_AND_STATE.fullmatch(location):
            readings.insert(0 if self.agent.region == "US" else 1, f"{match[1]},{match[2]},US")
        for reading in filter(None, readings):
            query = {"q": reading, "limit": 1}
            if places := await self._service.find(
                "/geo/1.0/direct", list[GeocodedPlace], query, cache=_PLACE_SECONDS
            ):
                return places[0]
        return None

    def _describe(self, now: Weather) -> Iterable[str]:
        degree, scale, length, time = _UNITS[self.config.units]
        air = now.main
        yield from (speakable(sky.description) for sky in now.weather[:2])
        yield counted(round(air.temp), degree) + scale
        if air.feels_like is not None and round(air.feels_like) != round(air.temp):
            yield f"feels like {round(air.feels_like)}"
        if air.humidity is not None:
            yield f"humidity {round(air.humidity)} percent"
        if now.wind.speed is not None:
            yield f"wind {counted(round(now.wind.speed), length)} per {time}"
