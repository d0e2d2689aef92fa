"""Candidates from the user's own table, kept on disk."""

import hashlib
import re
import sqlite3
from collections.abc import Callable
from dataclasses import astuple
from itertools import chain
from pathlib import Path

from candidates.candidate import Candidate, popularity
from candidates.delimited import find_column, read_table
from candidates.errors import InputError
from candidates.parallel import batched, parallel_map
from candidates.progress import Progress
from candidates.standardise import Structure
from candidates.tables import read_structures
from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.annotation.shortlists import FORMULA_TOLERANCE, Entry, Shortlist
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.ion import CATION, PROTONATED
from glacier_retrieval.featurize.molecules import standardise_texts


class ListSearch:
    """A table of `feature_id` and `smiles`: each feature gets exactly its own rows, with no mass filter."""

    def __init__(
        self, path: str | Path, feature_ids: set[str], report: Callable[[str], None], progress: Progress
    ) -> None:
        if not next(iter(read_table(path, ["feature_id"])), None):
            raise InputError(f"{path} has no candidates below its header.")
        self._path, self._feature_ids, self.messages = path, feature_ids, list[str]()
        self.columns: tuple[str, ...] = ()
        with Path(path).open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE structures (written PRIMARY KEY, smiles, key, formula, mass, charge, atoms, problem)"
        )
        self._read_rows()
        self._standardise(progress)
        for row, problem in self._database.execute(
            "SELECT row, coalesce(nullif(rows.problem, ''), structures.problem)"
            " FROM rows JOIN structures USING (written) WHERE smiles IS NULL ORDER BY row"
        ):
            report(f"{path}, row {row}: {problem}")
        listed = self._database.execute("SELECT min(row), feature FROM rows GROUP BY feature ORDER BY 1")
        if unknown := [(row, feature) for row, feature in listed if feature not in feature_ids]:
            row, feature = unknown[0]
            report(
                f"{path}, row {row}: no query has the feature_id '{feature[:40]}' ({len(unknown):,} such ids in all)."
            )

    def shortlist(self, feature: Feature) -> Shortlist:
        rows = self._database.execute(
            "SELECT smiles, key, formula, mass, charge, atoms, rows.* FROM rows JOIN structures USING (written)"
            " WHERE feature = ? ORDER BY smiles, name = '', name, id",
            (feature.feature_id,),
        ).fetchall()
        entries: dict[str, Entry] = {}
        unreadable = sorted(row[6] for row in rows if row[0] is None)
        for row in rows[len(unreadable) :]:
            structure, (number, _, _, _, name, database_id, *extra) = Structure(*row[:6]), row[6:]
            cells = dict(zip(self.columns, extra, strict=True))
            candidate = Candidate(structure, name, database_id, cells, popularity(cells))
            entry = Entry(candidate, _nearest_adduct(feature, structure), f"{self._path}, row {number}")
            entries.setdefault(structure.skeleton, entry)
        notes = [] if rows else [f"{self._path} has no row with this feature_id"]
        if unreadable:
            notes.append(f"{len(unreadable)} unreadable candidate rows left out, the first being row {unreadable[0]}")
        return Shortlist(list(entries.values()), notes)

    def _feature(self, written: str) -> str:
        """pandas saves the id 1 as 1.0 if another is missing."""
        return written[:-2] if written not in self._feature_ids and re.fullmatch(r"\d+\.0", written) else written

    def _read_rows(self) -> None:
        rows = read_structures(self._path)
        first = next(rows)
        key = find_column(tuple(first.extra), ("feature_id",)) or ""
        self.columns = tuple(column for column in first.extra if column != key)
        further = "".join(f", extra{index}" for index in range(len(self.columns)))
        self._database.execute(f"CREATE TABLE rows (row, feature, written, problem, name, id{further})")
        self._database.executemany(
            f"INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?{', ?' * len(self.columns)})",
            (
                (
                    r.row,
                    self._feature(r.extra.get(key, "")),
                    r.smiles,
                    r.problem,
                    r.name,
                    r.database_id,
                    *map(r.extra.get, self.columns),
                )
                for r in chain([first], rows)
            ),
        )
        self._database.execute("CREATE INDEX by_feature ON rows (feature)")

    def _standardise(self, progress: Progress) -> None:
        (total,) = self._database.execute("SELECT count(DISTINCT written) FROM rows").fetchone()
        texts = (text for (text,) in self._database.execute("SELECT DISTINCT written FROM rows"))
        done = 0
        for results in parallel_map(standardise_texts, batched(texts, 1000)):
            rows = ((text, *[None] * 6, s) if isinstance(s, str) else (text, *astuple(s), "") for text, s in results)
            self._database.executemany("INSERT INTO structures VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            done += len(results)
            progress("Standardising candidates", done, total)


def _nearest_adduct(feature: Feature, structure: Structure) -> Adduct:
    if structure.charge == 1 and {PROTONATED, CATION} & set(feature.adducts):
        return CATION
    adducts = [a for a in feature.adducts if a != CATION or not feature.adduct_assumed]
    errors = {a: abs(a.mz(structure.mass) - (feature.precursor_mz or 0.0)) for a in adducts}
    if CATION in errors:  # the standardiser may have taken a proton off the cation
        errors[PROTONATED] = abs(PROTONATED.mz(structure.mass) - (feature.precursor_mz or 0.0))
    nearest = min(errors, key=errors.__getitem__)
    return nearest if errors[nearest] <= FORMULA_TOLERANCE else adducts[0]
