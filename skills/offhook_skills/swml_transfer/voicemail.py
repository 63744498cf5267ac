"""This module turns the platform's word about a recording into an item in the inbox."""

from typing import Any

from offhook import Callback, Transaction

_TITLES = {
    "finished": "Voicemail for {}",
    "no_input": "A caller for {} reached voicemail, and left no message",
    "error": "A voicemail for {} could not be recorded",
}
_KEPT_SECONDS = 8 * 86_400


def keep_voicemail(data: Transaction, posted: Callback) -> None:
    """Keep a recording that has ended. The platform may report it more than once."""
    params = _part(posted.data, "params")
    # SignalWire's pages disagree on whether these details stand in an object of their own.
    recording = params | _part(params, "record")
    state, url = str(params.get("state")), str(recording.get("url") or "")
    key = f"voicemail/{posted.call_id}/{params.get('control_id') or posted.id}"[:400]
    key = key.replace("\0", "")  # No store can hold that character.
    if state not in _TITLES or data.get(key) in (state, "finished"):
        return
    data.set(key, state, expires=_KEPT_SECONDS)
    is_left = state == "finished" and url.startswith(("https://", "http://"))
    title = _TITLES["error" if state == "finished" and not is_left else state]
    details = {"recording_url": url} if is_left else {}
    data.add_to_inbox(
        "voicemail", title.format(posted.context["for"]), details, key=key, call=posted
    )
    if is_left:
        about = {
            "for": posted.context["for"],
            "caller": posted.person,
            "seconds": recording.get("duration"),
        }
        data.emit("voicemail.left", about | details, call=posted)


def _part(source: dict[str, Any], name: str) -> dict[str, Any]:
    part = source.get(name)
    return part if isinstance(part, dict) else {}
