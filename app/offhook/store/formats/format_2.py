"""Format 2 adds skills' data, jobs, the inbox, logins, search and a ledger of writes in order."""

SCRIPT = """
ALTER TABLE calls DROP COLUMN words;
ALTER TABLE calls ADD COLUMN private TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN config_version TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN outcomes TEXT NOT NULL DEFAULT '{{}}';
ALTER TABLE calls ADD COLUMN usage TEXT NOT NULL DEFAULT '{{}}';
ALTER TABLE calls ADD COLUMN is_indexed INTEGER NOT NULL DEFAULT 0;
DROP INDEX calls_open;
CREATE INDEX calls_to_index ON calls (agent, started_at) WHERE is_indexed = 0;
CREATE INDEX calls_to_mask ON calls (agent, started_at) WHERE private <> '';

CREATE TABLE call_words (
    id {row_id} PRIMARY KEY,
    call_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    words {full_text.column} NOT NULL
);
CREATE UNIQUE INDEX call_words_by_call ON call_words (call_id, agent);
{full_text.create};

CREATE TABLE purges (due_at BIGINT PRIMARY KEY);

CREATE TABLE call_outcomes (
    call_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (call_id, agent, name, value)
);
CREATE INDEX call_outcomes_by_value ON call_outcomes (name, value, started_at, call_id, agent);
CREATE INDEX call_outcomes_by_time ON call_outcomes (started_at, agent, name, value);

CREATE TABLE agents (
    agent TEXT PRIMARY KEY,
    seen_at DOUBLE PRECISION NOT NULL,
    longest_call INTEGER NOT NULL,
    retention_days DOUBLE PRECISION
);

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    password_hash TEXT NOT NULL,
    agents TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE TABLE sessions (
    token_hash TEXT PRIMARY KEY,
    user_name TEXT NOT NULL,
    password_mark TEXT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE skill_data (
    agent TEXT NOT NULL,
    skill TEXT NOT NULL,
    key TEXT {bytewise} NOT NULL,
    value TEXT NOT NULL,
    person TEXT NOT NULL,
    needed_until DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION,
    PRIMARY KEY (agent, skill, key)
);
CREATE INDEX skill_data_personal ON skill_data (agent, needed_until) WHERE person <> '';
CREATE INDEX skill_data_expiring ON skill_data (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE inbox (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    call_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    details TEXT NOT NULL,
    person TEXT NOT NULL,
    job_id TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    resolved_at DOUBLE PRECISION,
    resolved_by TEXT NOT NULL DEFAULT '',
    note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX inbox_by_call ON inbox (call_id, agent);
CREATE INDEX inbox_by_time ON inbox (created_at, id);
CREATE INDEX inbox_open ON inbox (created_at, id) WHERE resolved_at IS NULL;

CREATE TABLE ledger (
    call_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    agent TEXT NOT NULL,
    skill TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    given TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    effect TEXT NOT NULL,
    loose_effect TEXT NOT NULL,
    status TEXT NOT NULL,
    result TEXT NOT NULL,
    unheard INTEGER NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    alive_until DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (call_id, position)
);
CREATE INDEX ledger_running ON ledger (alive_until) WHERE status = 'running';
CREATE INDEX ledger_by_agent ON ledger (agent, started_at) WHERE call_id LIKE '%/open';
INSERT INTO ledger
    SELECT CASE WHEN agent LIKE '%/open' THEN call_id || '/open' ELSE call_id END,
        ROW_NUMBER() OVER (PARTITION BY call_id ORDER BY started_at, id),
        id, agent, skill, tool, arguments, '', fingerprint, '', '',
        CASE status WHEN 'unknown' THEN 'running' ELSE status END, result, 0, started_at,
        CASE status WHEN 'running' THEN alive_until ELSE 0 END
    FROM writes;
DROP TABLE writes;

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    call_id TEXT NOT NULL,
    skill TEXT NOT NULL,
    name TEXT NOT NULL,
    event TEXT NOT NULL,
    payload TEXT NOT NULL,
    person TEXT NOT NULL,
    lane TEXT NOT NULL,
    label TEXT NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    first_due_at DOUBLE PRECISION NOT NULL,
    served_by TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    lease TEXT NOT NULL DEFAULT '',
    leased_until DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE INDEX jobs_by_call ON jobs (call_id, agent);
CREATE INDEX jobs_by_person ON jobs (person) WHERE person <> '';
CREATE INDEX jobs_due ON jobs (due_at) WHERE status = 'pending';
CREATE INDEX jobs_failing ON jobs (call_id, agent) WHERE error <> '' AND status <> 'dismissed';
INSERT INTO jobs
    SELECT id, agent, call_id, '', kind, 'call.completed',
        CAST({json_object}('ai_session_id', session_id) AS TEXT), '', target, label, 15,
        due_at, queued_at, agent, CASE status WHEN 'delivered' THEN 'done' ELSE status END,
        attempts, error, '', 0
    FROM deliveries;
INSERT INTO inbox (id, agent, call_id, kind, title, details, person, job_id, created_at)
    SELECT id, agent, call_id, 'failed_delivery', 'This call was not delivered to ' || label || '.',
        CAST({json_object}('error', error) AS TEXT), '', id, due_at
    FROM deliveries WHERE status = 'failed';
DROP TABLE deliveries
"""
"""Format 1's unknown writes become abandoned ones, which the server then puts in the inbox."""
