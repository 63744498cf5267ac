"""`offhook inbox` and `offhook data export`, on both kinds of database."""

import json
from contextlib import closing

import pytest

from offhook.store import inbox, skill_data
from offhook.store.migrations import tables_with
from tests.support import history
from tests.support.server import offhook

BO = "+12025550143"
VALUES = {
    "visits": ({"count": 2, "accessToken": "token-in-a-field"}, BO),
    "note": ("Uses key-from-the-env.", f"sip:{BO}@pbx.example"),
    "oauth2:abc": ({"value": "a-refresh-token"}, BO),
    "pin:4B": ("918273", ""),
    **{f"many:{n:04}": (n, "") for n in range(1_100)},
}


@pytest.fixture
def command(tmp_path, database_env):
    with closing(history.connect(tmp_path, database_env)) as sql:
        sql.run("BEGIN")
        for key, (value, person) in VALUES.items():
            entry = skill_data.StoredValue(key, json.dumps(value), person, 0, None)
            skill_data.put(sql, skill_data.Owner("joy", "loyalty"), entry)
        inbox.add(sql, inbox.NewItem("one", "joy", "", "message", "Ring\x1b[2J Bo.", person=BO))
        sql.run("COMMIT")
    env = database_env | {"CRM_API_KEY": "key-from-the-env"}
    return lambda *words: offhook(*words, cwd=tmp_path, env=env)


def test_an_item_is_listed_resolved_and_reopened(command):
    assert "Ring [2J Bo." in command("inbox", "list").stdout
    assert "by admin: Rang." in command("inbox", "resolve", "one", "--note", "Rang.").stdout
    assert command("inbox", "list").stdout == "No items.\n"
    command("inbox", "reopen", "one")
    assert [item["id"] for item in json.loads(command("inbox", "list", "--json").stdout)] == ["one"]
    assert command("inbox", "resolve", "two").stderr == "The inbox has no such item.\n"


def test_an_export_has_every_row_and_no_credential(command, tmp_path, database_env):
    history.fill(tmp_path, 3, env=database_env)
    text = command("data", "export").stdout
    rows = [json.loads(line) for line in text.splitlines()]
    assert (
        {"skill_data", "jobs", "inbox"}
        <= {row["table"] for row in rows}
        <= {*tables_with("person")}
    )
    assert [row["key"] for row in rows if "key" in row] == sorted(VALUES.keys() - {"oauth2:abc"})
    for secret in ("token-in-a-field", "key-from-the-env", "a-refresh-token", "918273"):
        assert secret not in text


def test_one_persons_export_has_their_rows_however_they_are_spelt(command):
    lines = command("data", "export", "--person", "+1 (202) 555-0143").stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert [row.get("key") or row["id"] for row in rows] == ["note", "visits", "one"]
    assert rows[1]["value"] == {"count": 2, "accessToken": "[redacted]"}
    assert command("data", "export", "--person", "+12025550199").returncode == 1
