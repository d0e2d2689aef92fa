"""Each feature's rows, stored as they come, so that an interrupted run resumes."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from candidates.errors import InputError
from glacier_retrieval import __version__
from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.annotation.table import Row

FORMAT_VERSION = 1


class Journal:
    """Rows are found by a digest of the feature and the run, so those of another run are never taken for ours."""

    def __init__(self, path: Path | None, run: str) -> None:
        self._run = hashlib.sha256(f"{FORMAT_VERSION} {__version__} {run}".encode()).digest()
        try:
            self._database = sqlite3.connect(path or "", timeout=60)
            with self._database:
                self._database.execute("CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, status, rows)")
                self._database.execute("DELETE FROM results WHERE status = 'error'")  # a service may be back
        except sqlite3.Error as error:
            raise InputError(
                f"{path} cannot be used to resume ({error}); delete it or choose another output."
            ) from None

    def __contains__(self, feature: Feature) -> bool:
        return bool(self._database.execute("SELECT 1 FROM results WHERE key = ?", (self._key(feature),)).fetchone())

    def __getitem__(self, feature: Feature) -> list[Row]:
        (rows,) = self._database.execute("SELECT rows FROM results WHERE key = ?", (self._key(feature),)).fetchone()
        return json.loads(rows)

    def record(self, results: Iterable[tuple[Feature, list[Row]]]) -> None:
        entries = ((self._key(feature), rows[0]["status"], json.dumps(rows)) for feature, rows in results)
        try:
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", entries)
        except sqlite3.OperationalError as error:
            raise InputError(f"Results cannot be stored ({error}); mend that and run the same command again.") from None

    def close(self) -> None:
        self._database.close()

    def _key(self, feature: Feature) -> bytes:
        return hashlib.sha256(self._run + feature.digest).digest()
