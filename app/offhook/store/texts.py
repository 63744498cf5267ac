"""This module remembers who has asked for no more texts, and which texts have begun to go out."""

import hashlib

from offhook.store import skill_data
from offhook.store.drivers import Connection

_OWNER = skill_data.Owner("", "offhook/texts")
"""These rows name no agent and no person, so neither retention nor `forget` erases them."""

_REMEMBERED_SECONDS = 90 * 86_400


def has_opted_out(sql: Connection, person: str, line: str) -> bool:
    """Say whether a person has told one of our numbers to stop. Both numbers are in E.164."""
    return skill_data.get(sql, _OWNER, _key("stop", person, line), 0) is not None


def set_opted_out(sql: Connection, person: str, line: str, is_opted_out: bool) -> None:
    key = _key("stop", person, line)
    if is_opted_out:
        skill_data.save(sql, _OWNER, key, True, None)
    else:
        skill_data.delete(sql, _OWNER, key)


def claim(sql: Connection, text_id: str, now: float) -> bool:
    """Note that a text is being dealt with, and say whether this is the first time."""
    key = _key("claim", text_id)
    sql.run(sql.driver.lock_name, key)
    if skill_data.get(sql, _OWNER, key, now) is not None:
        return False
    skill_data.save(sql, _OWNER, key, True, now + _REMEMBERED_SECONDS)
    return True


def release(sql: Connection, text_id: str) -> None:
    """Take back the claim on a text that certainly did not go out."""
    skill_data.delete(sql, _OWNER, _key("claim", text_id))


def _key(kind: str, *parts: str) -> str:
    return f"{kind}/{hashlib.sha256(' '.join(parts).encode()).hexdigest()[:32]}"
