"""Format 1 holds calls, their tool calls, writes, reports and deliveries."""

SCRIPT = """
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE probe (id INTEGER PRIMARY KEY, filler {blob} NOT NULL);

CREATE TABLE calls (
    call_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    ended_at DOUBLE PRECISION,
    caller TEXT NOT NULL DEFAULT '',
    caller_name TEXT NOT NULL DEFAULT '',
    dialled TEXT NOT NULL DEFAULT '',
    outbound INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'open',
    summary TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL DEFAULT '{{}}',
    words TEXT GENERATED ALWAYS AS (
        LOWER(call_id || ' ' || caller || ' ' || caller_name || ' ' || dialled || ' ' || summary)
    ) STORED,
    PRIMARY KEY (call_id, agent)
);
CREATE INDEX calls_by_time ON calls (started_at, call_id, agent, status);
CREATE INDEX calls_open ON calls (agent, started_at) WHERE status = 'open';

CREATE TABLE tool_calls (
    call_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    tool TEXT NOT NULL,
    outcome TEXT NOT NULL,
    milliseconds DOUBLE PRECISION NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX tool_calls_by_call ON tool_calls (call_id);

CREATE TABLE tool_hours (
    hour BIGINT NOT NULL,
    agent TEXT NOT NULL,
    tool TEXT NOT NULL,
    outcome TEXT NOT NULL,
    calls BIGINT NOT NULL,
    milliseconds DOUBLE PRECISION NOT NULL,
    slowest DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (hour, agent, tool, outcome)
);

CREATE TABLE tool_days (
    day BIGINT NOT NULL,
    agent TEXT NOT NULL,
    tool TEXT NOT NULL,
    outcome TEXT NOT NULL,
    calls BIGINT NOT NULL,
    milliseconds DOUBLE PRECISION NOT NULL,
    slowest DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, agent, tool, outcome)
);

CREATE TABLE writes (
    call_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    id TEXT NOT NULL,
    skill TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    receipts_seen TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    status TEXT NOT NULL,
    alive_until DOUBLE PRECISION NOT NULL,
    result TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (call_id, agent, fingerprint)
);
CREATE INDEX writes_unsettled ON writes (call_id, agent) WHERE status IN ('running', 'unknown');

CREATE TABLE reports (
    call_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    session_id TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    received_at DOUBLE PRECISION NOT NULL,
    report TEXT NOT NULL,
    original {blob} NOT NULL,
    PRIMARY KEY (call_id, agent, session_id)
);
CREATE INDEX reports_by_conversation ON reports (agent, conversation_id, received_at)
    WHERE conversation_id <> '';

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    call_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    session_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    label TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    queued_at DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    sender TEXT NOT NULL DEFAULT '',
    error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX deliveries_by_call ON deliveries (call_id, agent);
CREATE INDEX deliveries_failing ON deliveries (call_id, agent)
    WHERE status <> 'delivered' AND error <> '';
CREATE INDEX deliveries_unsent ON deliveries (status, due_at) WHERE status <> 'delivered'
"""
