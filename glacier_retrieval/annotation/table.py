"""The result table: one row a hit, and at least one for every feature."""

from collections.abc import Callable
from typing import Any

import numpy as np

from candidates.candidate import log_prior
from candidates.writing import further_columns
from glacier_retrieval.annotation.confidence import Evidence, confidences, shipped_calibration
from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.annotation.matching import Fit
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.annotation.shortlists import Entry, Shortlist
from glacier_retrieval.scoring.ranks import shared_ranks

COLUMNS: dict[str, type] = {
    **{"file": str, "feature_id": str, "precursor_mz": float, "retention_time_s": float, "status": str, "note": str},
    **{"rank": int, "score": float, "confidence": float},
    **{"cosine": float, "entropy": float, "explained_intensity": float, "matched_peaks": int},
    **{"smiles": str, "inchikey": str, "formula": str, "name": str, "database_id": str, "adduct": str},
    **{"ppm_error": float, "n_candidates": int},
}
SCORE_DIGITS = 9

Row = dict[str, Any]  # an absent key is an empty cell


def feature_rows(
    feature: Feature, shortlist: Shortlist, fit: Fit, settings: Settings, report: Callable[[str], None]
) -> list[Row]:
    notes = [*shortlist.notes, *feature.notes, *_problem_notes(shortlist, fit, report)]
    # By key, so that the order of a list never shows, even among tied hits.
    predicted = sorted(set(range(len(shortlist.entries))) - set(fit.problems), key=lambda i: shortlist.entries[i].key)
    if not predicted:
        return [_head(feature, shortlist.status if feature.status == "ok" else feature.status, notes)]
    entries, measures = [shortlist.entries[i] for i in predicted], fit.measures[predicted]
    scores, calibration = measures[:, 0], shipped_calibration()
    if settings.popularity_prior:
        scores = scores + calibration.temperatures[settings.similarity] * log_prior(
            [entry.candidate for entry in entries]
        )
        if all(entry.candidate.popularity is None for entry in entries):
            notes.append("no literature or patent counts, so the popularity prior changes nothing")
    scores = scores.round(SCORE_DIGITS)
    ranks, order = shared_ranks(scores), np.argsort(-scores, kind="stable")
    shown, hidden = np.split(order, [settings.top or len(order)])
    if tied := np.count_nonzero(ranks[hidden] == ranks[shown[-1]]):
        notes.append(f"{tied} more tied at rank {ranks[shown[-1]]} not shown")
    head = _head(feature, "ok", notes) | {"n_candidates": len(entries)}
    trust = confidences(measures, Evidence.of(feature), calibration).round(4)
    return [
        head
        | {"rank": int(ranks[i]), "score": float(scores[i]), "confidence": float(trust[i])}
        | _hit(feature, entries[i], measures[i])
        for i in shown
    ]


def _head(feature: Feature, status: str, notes: list[str]) -> Row:
    return {
        "file": feature.file,
        "feature_id": feature.feature_id,
        "precursor_mz": feature.precursor_mz,
        "retention_time_s": feature.retention_time_s,
        "status": status,
        "note": "; ".join(notes),
        "n_candidates": 0,
    }


def _hit(feature: Feature, entry: Entry, measures: np.ndarray) -> Row:
    candidate, structure = entry.candidate, entry.candidate.structure
    _, cosine, entropy, explained, matched, *_ = measures.tolist()
    names = further_columns(COLUMNS, candidate.extra)
    return {
        "cosine": round(cosine, 4),
        "entropy": round(entropy, 4),
        "explained_intensity": round(explained, 4),
        "matched_peaks": round(matched * len(feature.spectra)),
        "smiles": structure.smiles,
        "inchikey": structure.inchikey,
        "formula": structure.formula,
        "name": candidate.name,
        "database_id": candidate.database_id,
        "adduct": entry.adduct.name,
        "ppm_error": round(entry.ppm_error(feature.precursor_mz or 0.0), 2),
    } | {names[column]: cell for column, cell in candidate.extra.items()}


def _problem_notes(shortlist: Shortlist, fit: Fit, report: Callable[[str], None]) -> list[str]:
    problems = [(shortlist.entries[index], reason) for index, reason in fit.problems.items()]
    for entry, reason in problems:
        if entry.origin:
            report(f"{entry.origin}: {reason}")
    if not problems:
        return []
    entry, reason = problems[0]
    example = entry.origin or entry.candidate.database_id or entry.candidate.name or entry.candidate.structure.inchikey
    return [f"{len(problems)} could not be predicted (first, {example}: {reason.rstrip('.')})"]
