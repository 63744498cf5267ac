"""This module puts a region and a language in Brave's terms. Brave refuses any other code."""

_COUNTRIES = (
    "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU SA "
    "SE TR TW US ZA"
)
_LANGUAGES = (
    "ar bg bn ca cs da de en en-gb es et eu fi fr gl gu he hi hr hu is it jp kn ko lt lv ml mr ms "
    "nb nl pa pl pt-br pt-pt ro ru sk sl sr sv ta te th tr uk vi zh-hans zh-hant"
)
_OTHER_NAMES = {
    "ja": "jp",
    "no": "nb",
    "pt": "pt-pt",
    "cmn": "zh-hans",
    "zh": "zh-hans",
    "zh-hk": "zh-hant",
    "zh-tw": "zh-hant",
}


def brave_country(region: str) -> str:
    """Return the region's code, or the whole world's if Brave has no index for it."""
    return region if region in _COUNTRIES.split() else "ALL"


def brave_language(tag: str) -> str | None:
    """Return Brave's code for a tag such as `es-ES`, if it has one."""
    tags = (tag.lower(), tag.lower().partition("-")[0])
    codes = (_OTHER_NAMES.get(each, each) for each in tags)
    return next((code for code in codes if code in _LANGUAGES.split()), None)
