"""This module says how each database's own full-text index is made, asked and cleaned."""

from typing import NamedTuple

from offhook.store.words import Term, is_prefix


class FullText(NamedTuple):
    """This is one database's way to index the `words` of the table `call_words`."""

    column: str
    create: str
    sources: tuple[str, ...]
    """These queries give `id`, `found_call` and `found_agent` for a search and a range of ids.

    They are tried in turn until one fills a page. Only the last is sure to give every match.
    """
    word: str
    prefix: str
    both: str
    either: str
    merge: str
    """This rewrites some pages of the index without their erased words, if that is up to us."""

    def query(self, terms: list[Term]) -> str:
        """Words hold only letters and digits, so none can be taken for the index's syntax."""

        def spelt(words: tuple[str, ...]) -> str:
            forms = ((self.prefix if is_prefix(word) else self.word).format(word) for word in words)
            return f"({self.both.join(forms)})"

        return self.both.join(f"({self.either.join(map(spelt, term))})" for term in terms)


FTS5 = FullText(
    column="TEXT",
    create="""
CREATE VIRTUAL TABLE word_index USING fts5 (
    words, content = call_words, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0
);
CREATE TRIGGER words_added AFTER INSERT ON call_words BEGIN
    INSERT INTO word_index (rowid, words) VALUES (new.id, new.words); END;
CREATE TRIGGER words_erased AFTER DELETE ON call_words BEGIN
    INSERT INTO word_index (word_index, rowid, words) VALUES ('delete', old.id, old.words); END""",
    sources=(
        """SELECT word_index.rowid AS id, call_id AS found_call, agent AS found_agent
        FROM word_index CROSS JOIN call_words ON call_words.id = word_index.rowid
        WHERE word_index MATCH ? AND word_index.rowid BETWEEN ? AND ?""",
    ),
    word='"{}"',
    prefix='"{}"*',
    both=" AND ",
    either=" OR ",
    merge="INSERT INTO word_index (word_index, rank) VALUES ('merge', ?)",
)

# GIN gives its matches in no order, so a common word is found sooner among the newest calls. The
# planner cannot tell a rare prefix from a common one, and `+ 0` keeps it from scanning them all.
GIN = FullText(
    column="TSVECTOR",
    create="CREATE INDEX word_index ON call_words USING GIN (words)",
    sources=(
        """SELECT id, call_id AS found_call, agent AS found_agent FROM (
            SELECT *, words @@ CAST(? AS TSQUERY) AS is_match FROM call_words
            WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 8000
        ) AS newest WHERE is_match""",
        """SELECT id + 0 AS id, call_id AS found_call, agent AS found_agent FROM call_words
        WHERE words @@ CAST(? AS TSQUERY) AND id + 0 BETWEEN ? AND ? ORDER BY 1 DESC""",
    ),
    word="'{}'",
    prefix="'{}':*",
    both=" & ",
    either=" | ",
    merge="",
)
