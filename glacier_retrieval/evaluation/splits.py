"""Folds for NIST entries: from a published file, or drawn anew."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from rdkit import Chem

from candidates.delimited import read_table
from candidates.errors import InputError
from candidates.parallel import batched, parallel_map
from candidates.standardise import StructureError, standardise_all
from glacier_retrieval.evaluation.nist_export import Entry
from glacier_retrieval.featurize.examples import FOLDS

NEW_SPLITS = ("random", "scaffold")
HELD_OUT = 0.1


def read_split(path: Path) -> dict[str, str]:
    """The fold of each entry's identifier."""
    if not path.is_file():
        raise InputError(f"The split '{path}' is neither a file nor one of {', '.join(NEW_SPLITS)}.")
    folds: dict[str, str] = {}
    for row, cells in read_table(path, ["spec", "fold_0"], {"fold_0": ["fold", "split"]}):
        fold = FOLDS.get(cells["fold_0"].lower())
        if not fold:
            raise InputError(f"{path}, row {row}: the fold '{cells['fold_0'][:40]}' is not train, val or test.")
        if folds.setdefault(cells["spec"], fold) != fold:
            raise InputError(f"{path}, row {row}: '{cells['spec'][:40]}' is in two folds.")
    return folds


def draw_split(entries: Sequence[Entry], kind: str, seed: int) -> dict[str, str]:
    """Random: a tenth of the skeletons for test, a tenth of the rest for val. Scaffold: the smallest groups
    of one generic graph fill a tenth of the entries for test, and the next a tenth for val.
    """
    keys = parallel_map(partial(_group_keys, kind=kind), batched((entry.smiles for entry in entries), 2000))
    groups: dict[str, list[Entry]] = defaultdict(list)
    for key, entry in zip(chain.from_iterable(keys), entries, strict=True):
        groups[key].append(entry)
    order = [groups[key] for key in sorted(groups, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())]
    if kind == "scaffold":
        order.sort(key=len)
    sizes = [len(group) if kind == "scaffold" else 1 for group in order]
    test_size = max(1, round(HELD_OUT * sum(sizes)))
    val_size = max(1, round(HELD_OUT * (sum(sizes) - (test_size if kind == "random" else 0))))
    room, folds = {"test": test_size, "val": val_size}, dict[str, str]()
    for group, size in zip(order, sizes, strict=True):
        fold = next((name for name, left in room.items() if left > 0), "train")
        room[fold] = room.get(fold, 0) - size
        folds |= {entry.identifiers[0]: fold for entry in group}
    return folds


def _group_keys(smiles: list[str], kind: str) -> list[str]:
    return [
        text if isinstance(found, StructureError) else found.skeleton if kind == "random" else _generic(found.smiles)
        for text, found in zip(smiles, standardise_all(smiles), strict=True)
    ]


def _generic(smiles: str) -> str:
    """The whole molecule with every atom a carbon and every bond single, whatever valences that gives."""
    mol, generic = Chem.MolFromSmiles(smiles), Chem.RWMol()
    for _ in range(mol.GetNumAtoms()):
        generic.AddAtom(Chem.Atom(6))
    for bond in mol.GetBonds():
        generic.AddBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), Chem.BondType.SINGLE)
    generic.UpdatePropertyCache(strict=False)
    return Chem.MolToSmiles(generic)
