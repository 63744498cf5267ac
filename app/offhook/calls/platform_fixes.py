"""This module words the fix for each way in which SignalWire may not behave as Offhook expects.

The inbox and `offhook doctor --live` both give these.
"""

_TELL_US = "report it to Offhook's maintainers"

MISSING_LOGIN = (
    "Have the proxy or tunnel pass the Authorization header on. If it does, SignalWire is dropping "
    f"the login from the URL, so {_TELL_US}."
)
WRONG_LOGIN = (
    "Give every replica the same OFFHOOK_DATABASE_URL and SIGNALWIRE_SWAIG_SECRET, and keep them "
    "across restarts. Have the proxy pass the Authorization header on unchanged."
)
OTHER_CALL = f"No setting changes this, so {_TELL_US}. A phone call may still work."
MISSING_SIGNATURE = "Unset OFFHOOK_REQUIRE_SIGNATURES, and restart the server."
WRONG_SIGNATURE = (
    "Set SIGNALWIRE_SIGNING_KEY to this project's signing key and SWML_PROXY_URL_BASE to the "
    "public URL, and restart the server."
)
WITHOUT_RECEIPTS = (
    "Nothing is done twice, but a caller who really wants the same thing again is told that it "
    "was done when it was not."
)
NO_ECHO = (
    "Remove swaig_set_global_data: false from the agent's params. If it is not there, check "
    f"repeated requests by hand, and {_TELL_US}."
)
NO_REPORTS = (
    "Run offhook doctor, which tries the report's address. The proxy must pass on every path of "
    "the agent, and bodies of 32 MB. Then run offhook doctor --live."
)
