"""This module says how each database's own full-text index is made, asked and cleaned."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from offhook.store.search_words import Term, is_prefix

_LONGEST_INDEXED_START = 3
_MOST_COMPLETIONS = 24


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
    completions: str
    """This lists the words with some start, for an index that finds whole words much faster."""
    both: str
    either: str
    merge: str
    """This rewrites some pages of the index without their erased words, if that is up to us."""

    def query(self, terms: list[Term], run: Callable[..., list[tuple[Any, ...]]]) -> str:
        """Write terms in the index's own syntax.

        Words hold only letters and digits, so none can be taken for the index's syntax.
        """

        def starting(word: str) -> str:
            if not is_prefix(word):
                return self.word.format(word)
            if self.completions and len(word) > _LONGEST_INDEXED_START:
                whole = run(self.completions, word, word + "\U0010ffff", _MOST_COMPLETIONS + 1)
                if len(whole) <= _MOST_COMPLETIONS:
                    return _joined(self.either, (self.word.format(*w) for w in whole or [(word,)]))
            return self.prefix.format(word)

        spelt = ([_joined(self.both, map(starting, words)) for words in term] for term in terms)
        return _joined(self.both, (_joined(self.either, spellings) for spellings in spelt))


def _joined(operator: str, parts: Iterable[str]) -> str:
    return f"({operator.join(parts)})"


# FTS5 reads all the matches of a longer prefix before it gives any, but not those of whole words.
FTS5 = FullText(
    column="TEXT",
    create="""
CREATE VIRTUAL TABLE word_index USING fts5 (
    words, content = call_words, content_rowid = id,
    tokenize = ascii, prefix = '2 3', detail = none, columnsize = 0
);
CREATE VIRTUAL TABLE indexed_words USING fts5vocab (word_index, instance);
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
    completions="""WITH RECURSIVE words (word) AS (
            SELECT (SELECT term FROM indexed_words WHERE term >= ?1 LIMIT 1) UNION ALL
            SELECT (SELECT term FROM indexed_words WHERE term >= word || ' ' LIMIT 1)
            FROM words WHERE word < ?2
        ) SELECT word FROM words WHERE word < ?2 LIMIT ?3""",
    both=" AND ",
    either=" OR ",
    merge="INSERT INTO word_index (word_index, rank) VALUES ('merge', ?)",
)

# GIN gives its matches in no order, so a common word is found sooner among the newest calls. The
# planner cannot tell a rare prefix from a common one, and `+ 0` keeps it from scanning them all.
# With the usual `work_mem`, a common word's matches among a million calls are noted only by page,
# and those pages are all read again. More is allowed here, until the transaction ends.
GIN = FullText(
    column="TSVECTOR",
    create="CREATE INDEX word_index ON call_words USING GIN (words)",
    sources=(
        """SELECT id, call_id AS found_call, agent AS found_agent FROM (
            SELECT *, words @@ CAST(? AS TSQUERY) AS is_match FROM call_words
            WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 8000
        ) AS newest WHERE is_match""",
        """SELECT id + 0 AS id, call_id AS found_call, agent AS found_agent FROM call_words
        WHERE words @@ CAST(? AS TSQUERY) AND id + 0 BETWEEN ? AND ?
            AND (SELECT set_config('work_mem', '64MB', true)) <> '' ORDER BY 1 DESC""",
    ),
    word="'{}'",
    prefix="'{}':*",
    completions="",
    both=" & ",
    either=" | ",
    merge="",
)
