"""Candidate lists: from MassSpecGym's JSON, from a table, or the nearest isomers in a database."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from pathlib import Path

from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

from candidates.candidate import Source
from candidates.delimited import file_format, read_table, reading
from candidates.errors import InputError
from candidates.standardise import Structure, StructureError, standardise
from candidates.text import open_text
from glacier_retrieval.evaluation.benchmark import Case

NEAREST_ISOMERS = 49

Lists = Callable[[Case], Sequence[str]]


def read_lists(path: Path, cases: Sequence[Case]) -> tuple[Lists, list[int]]:
    """The lists of these cases, and the length of every list in the file."""
    if file_format(path) == ".json":
        every = _read_json(path)
        by_smiles = _find(every, {case.smiles for case in cases})
        return lambda case: by_smiles.get(case.smiles, ()), list(map(len, every.values()))
    by_id: dict[str, list[str]] = defaultdict(list)
    for _, cells in read_table(path, ["feature_id", "smiles"], {"feature_id": ["spec", "identifier"]}):
        by_id[cells["feature_id"]].append(sys.intern(cells["smiles"]))
    return lambda case: by_id.get(case.identifier, ()), list(map(len, by_id.values()))


def _read_json(path: Path) -> dict[str, list[str]]:
    with open_text(path) as file, reading(path):
        lists = json.load(file)
    if not isinstance(lists, dict):
        raise InputError(f"{path} is not a JSON object of SMILES, each with its list of candidates.")
    for smiles, members in lists.items():
        if not isinstance(members, list) or not set(map(type, members)) <= {str}:
            raise InputError(f"In {path}, the candidates of {smiles[:200]} are not a list of SMILES.")
    return lists


def _find(lists: dict[str, list[str]], wanted: Collection[str]) -> dict[str, list[str]]:
    """By the exact text, and only failing that by the molecule: stereoisomers have lists of their own."""
    found = {smiles: lists[smiles] for smiles in wanted if smiles in lists}
    if len(found) < len(wanted):
        respelled = {_canonical(smiles): members for smiles, members in lists.items()}
        found = {smiles: respelled.get(_canonical(smiles), []) for smiles in wanted} | found
    return found


def _canonical(smiles: str) -> str:
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles)
    return Chem.MolToSmiles(mol) if mol else smiles


class NearestIsomers:
    """The truth and the isomers most like it, by Tanimoto similarity. None if the database lacks the formula."""

    def __init__(self, source: Source) -> None:
        self._source, self._morgan = source, GetMorganGenerator(radius=3, fpSize=2048)
        self._isomers = lru_cache(maxsize=2)(self._look_up)  # cases come in order of mass

    def __call__(self, case: Case) -> list[str]:
        try:
            truth = standardise(case.smiles)
        except StructureError:
            return [case.smiles]  # it is counted as a miss
        isomers, fingerprints = self._isomers(truth.formula, truth.charge)
        if not isomers:
            return []
        similarities = DataStructs.BulkTanimotoSimilarity(self._fingerprint(truth), fingerprints)
        nearest = sorted(zip(similarities, isomers, strict=True), key=lambda pair: (-pair[0], pair[1].inchikey))
        decoys = [isomer.smiles for _, isomer in nearest if isomer.skeleton != truth.skeleton]
        return [case.smiles, *decoys[:NEAREST_ISOMERS]]

    def _look_up(self, formula: str, charge: int) -> tuple[list[Structure], list[DataStructs.ExplicitBitVect]]:
        isomers = [found.structure for found in self._source.by_formula(formula, charge)]
        return isomers, list(map(self._fingerprint, isomers))

    def _fingerprint(self, structure: Structure) -> DataStructs.ExplicitBitVect:
        return self._morgan.GetFingerprint(Chem.MolFromSmiles(structure.smiles))
