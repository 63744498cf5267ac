"""This module fills a store with a month of calls in seconds, by having the database copy a few."""

from contextlib import closing

from tests.support.history import connect, fill

_ORIGINALS = 1_000
_MONTH = 30 * 86_400
_WORD_IDS_PER_SECOND = 1 << 20

# Each copy has its own four characters at the start of every call's id, and its own times.
_CHANGES = {
    "calls": "started_at = started_at + {shift}, ended_at = ended_at + {shift}",
    "tool_calls": "at = at + {shift}",
    "reports": "received_at = received_at + {shift}",
    "ledger": "id = {id}, started_at = started_at + {shift}, alive_until = alive_until + {shift}",
    "inbox": "id = {id}, created_at = created_at + {shift}",
    "jobs": "id = 'msg_' || {id}, due_at = due_at + {shift}, first_due_at = first_due_at + {shift}",
    "call_words": """id = id + {word_shift}, words = CAST(
        REPLACE(CAST(words AS TEXT), SUBSTR(call_id, 1, 8), SUBSTR({id}, 1, 8)) AS {words})""",
}


def fill_month(folder, count, *, env=None, is_searched=True, **what):
    """Add calls as `fill` does, and return their ids, oldest first.

    Without `is_searched`, the copies stay out of the index of words, which takes the longest.
    """
    step = _MONTH * _ORIGINALS // count
    originals = fill(folder, _ORIGINALS, env=env, days=step / 86_400, **what)
    copies = range(count // _ORIGINALS - 1, 0, -1)
    with closing(connect(folder, env)) as sql:
        sql.run(sql.driver.begin)
        for table in list(_CHANGES)[: None if is_searched else -1]:
            _copy_rows(sql, table, copies, step)
        for table, seconds in (("tool_hours", 3_600), ("tool_days", 86_400)):
            sql.run(f"DELETE FROM {table}")
            sql.run(f"""INSERT INTO {table} SELECT CAST(at AS BIGINT) / {seconds}, agent, tool,
                outcome, COUNT(*), SUM(milliseconds), MAX(milliseconds) FROM tool_calls
                GROUP BY 1, 2, 3, 4""")
        sql.run("COMMIT")
        if env:
            sql.run("VACUUM ANALYZE")  # As autovacuum would have done over those days.
    return [f"x{copy:03}{id[4:]}" for copy in copies for id in originals] + originals


def _copy_rows(sql, table, copies, step):
    sql.run(f"CREATE TEMPORARY TABLE originals AS SELECT * FROM {table}")
    for copy in copies:
        id, shift = f"'x{copy:03}' || SUBSTR(call_id, 5)", -copy * step
        changes = _CHANGES[table].format(
            id=id,
            shift=shift,
            word_shift=shift * _WORD_IDS_PER_SECOND,
            words=sql.driver.full_text.column,
        )
        sql.run("CREATE TEMPORARY TABLE copied AS SELECT * FROM originals")
        sql.run(f"UPDATE copied SET call_id = {id}, {changes}")
        sql.run(f"INSERT INTO {table} SELECT * FROM copied")
        sql.run("DROP TABLE copied")
    sql.run("DROP TABLE originals")
