"""This module posts plain text to a Slack channel's incoming webhook."""

import html
import re

from offhook.calls.at_most_once import at_most_once
from offhook.config.deliver import Slack
from offhook.outbound.client import HttpClient
from offhook.outbound.failures import NoAnswer
from offhook.outbound.retry_after import retry_after
from offhook.phrases import shortened
from offhook.skill.jobs import JobError
from offhook.store.database import Database

_DOUBT = "It may have been posted."
_LONGEST_SECTION = 3_000
_GATEWAY_ERRORS = (502, 504)
"""With these a proxy says that it passed the message on and lost the answer."""
_CUT_ENTITY = re.compile(r"&\w{0,3}(?=\.\.\.$)")
_ERROR_CODE = re.compile(r"\w{1,60}")


async def post_to_slack(
    slack: Slack, id: str, words: str, http: HttpClient, database: Database
) -> None:
    """Post the message with this id at most once, or raise `JobError`."""
    await http.prepare()
    async with at_most_once(database, id, _DOUBT):
        await _post(slack, words, http)


async def _post(slack: Slack, words: str, http: HttpClient) -> None:
    """Post words so that nothing in them becomes a mention, a link or formatting."""
    text = _CUT_ENTITY.sub("", shortened(html.escape(words, quote=False), _LONGEST_SECTION))
    message = {
        "text": text,  # Beside blocks, this is only what a notification shows.
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
        ],
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }
    try:
        answer = await http.send("POST", slack.url.get_secret_value(), json=message)
    except NoAnswer as error:
        doubt = f" {_DOUBT}" if error.uncertain else ""
        raise JobError(f"{error}{doubt}", final=error.uncertain) from None
    if answer.status_code in _GATEWAY_ERRORS:
        raise JobError(f"Slack answered {answer.status_code}. {_DOUBT}", final=True)
    if not answer.is_success:
        code = f" {answer.text}" if _ERROR_CODE.fullmatch(answer.text) else ""
        raise JobError(
            f"Slack answered {answer.status_code}{code}.",
            retry_after=retry_after(answer.headers),
            final=not (answer.is_server_error or answer.status_code in (408, 429)),
        )
