"""Decide which spectra of a file are one feature, so that an id never joins strangers."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from glacier_retrieval.spectra.query import Query

SAME_PRECURSOR_MZ = 0.1  # the spectra of one feature lie closer than this
_TABLES = """
    CREATE TABLE features (id, entry, mz, unique_id, PRIMARY KEY (id, entry, mz)) WITHOUT ROWID;
    CREATE TABLE surveys (id, record, mz, seconds, entry);
"""


def separate_features(queries: Iterable[Query]) -> Iterator[Query]:
    """Give each feature of one file an id of its own, and drop MS1 spectra.

    A feature that has nothing but MS1 spectra comes last, as one skipped query.
    """
    # A nameless database spills to a temporary file, so memory stays flat however many ids there are.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.executescript(_TABLES)
        seen = database.cursor()
        for query in queries:
            if query.ms_level == 1 and query.status == "skipped":
                file = query.file
                row = (query.feature_id, query.record, query.precursor_mz, query.retention_time_s, query.entry)
                seen.execute("INSERT INTO surveys VALUES (?, ?, ?, ?, ?)", row)
            else:
                yield _identify(query, seen)
        for feature_id, record, mz, seconds, entry in database.execute("SELECT * FROM surveys"):
            query = Query(file, feature_id, record, mz, retention_time_s=seconds, ms_level=1, entry=entry)
            if not _has_row(query, seen):
                query.reject("skipped", "only an MS1 spectrum; ranking needs an MS2 spectrum")
                yield _identify(query, seen)


def _identify(query: Query, seen: sqlite3.Cursor) -> Query:
    stated = query.feature_id
    if query.precursor_mz is None and not query.entry:
        return query  # too damaged to be told from the feature that it names
    is_taken = seen.execute("SELECT 1 FROM features WHERE id = ? LIMIT 1", (stated,)).fetchone()
    known = is_taken and _known_id(query, query.entry, seen)
    if known:
        query.feature_id = known
    else:
        if is_taken or not stated:
            query.feature_id = f"{stated} (record {query.record})" if stated else f"record {query.record}"
        row = (stated, query.entry, query.precursor_mz or 0.0, query.feature_id)
        seen.execute("INSERT INTO features VALUES (?, ?, ?, ?)", row)
    if stated and query.feature_id != stated:
        query.note("an earlier feature has the same id, so the record number was added")
    return query


def _known_id(query: Query, entry: int, seen: sqlite3.Cursor) -> str:
    mz = query.precursor_mz or 0.0
    row = seen.execute(
        "SELECT unique_id FROM features WHERE id = ? AND entry = ? AND mz BETWEEN ? AND ?",
        (query.feature_id, entry, mz - SAME_PRECURSOR_MZ, mz + SAME_PRECURSOR_MZ),
    ).fetchone()
    return row[0] if row else ""


def _has_row(survey: Query, seen: sqlite3.Cursor) -> bool:
    """An MS1 spectrum belongs to the feature that it names, or else to its own entry or a neighbouring one."""
    if not survey.entry and survey.precursor_mz is None:
        return bool(seen.execute("SELECT 1 FROM features WHERE id = ?", (survey.feature_id,)).fetchone())
    entries = (survey.entry, survey.entry + 1, survey.entry - 1) if survey.entry else (0,)
    return any(_known_id(survey, entry, seen) for entry in entries)
