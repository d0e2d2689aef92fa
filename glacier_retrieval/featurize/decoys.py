"""Wrong structures for contrastive training: isomers from a database, and one-step mutations."""

import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from rdkit import Chem

from candidates.candidate import Source
from candidates.errors import InputError
from candidates.progress import Progress
from candidates.standardise import Structure, standardise
from glacier_retrieval.core.graph import Graph
from glacier_retrieval.featurize.molecules import molecular_graph

DECOYS = 20  # a molecule: half from the database, where it has so many
_OPEN_BOND = Chem.MolFromSmarts("*-!@*")


def draw_decoys(
    truths: Mapping[str, Structure], source: Source, held_out: frozenset[str], progress: Progress
) -> dict[str, list[Graph]]:
    """By skeleton. A decoy is never the molecule itself or a held-out one, and each run draws the same."""
    drawn = {}
    for skeleton, truth in sorted(truths.items(), key=lambda item: item[1].mass):
        isomers = [found.structure for found in source.by_formula(truth.formula, truth.charge)]
        drawn[skeleton] = _decoys(truth, isomers, held_out)
        progress("Drawing decoys", len(drawn), len(truths))
    return drawn


def _decoys(truth: Structure, isomers: list[Structure], held_out: frozenset[str]) -> list[Graph]:
    rng, seen = random.Random(truth.skeleton), {truth.skeleton}

    def usable(structures: Iterator[Structure]) -> Iterator[Graph]:
        for found in structures:
            is_new = found.skeleton not in seen and found.skeleton not in held_out
            if is_new and (found.formula, found.charge) == (truth.formula, truth.charge):
                seen.add(found.skeleton)
                yield molecular_graph(found)

    listed = list(islice(usable(iter(rng.sample(isomers, len(isomers)))), DECOYS // 2))
    return listed + list(islice(usable(_mutations(truth, rng)), DECOYS - len(listed)))


def _mutations(truth: Structure, rng: random.Random) -> Iterator[Structure]:
    """A substituent changes places with a hydrogen. The new bond has a carbon, as others would give a decoy away."""
    mol = Chem.MolFromSmiles(truth.smiles)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    distance, atoms = Chem.GetDistanceMatrix(mol), list(mol.GetAtoms())
    hydrogens, carbon = [atom.GetTotalNumHs() for atom in atoms], [atom.GetAtomicNum() == 6 for atom in atoms]
    moves = [
        (group, old, new)
        for group, old in mol.GetSubstructMatches(_OPEN_BOND, uniquify=False)
        for new in range(len(atoms))
        if hydrogens[new] and (carbon[group] or carbon[new]) and 0 < distance[old, new] < distance[group, new]
    ]
    for group, old, new in rng.sample(moves, min(len(moves), 4 * DECOYS)):
        mutant = Chem.RWMol(mol)
        mutant.RemoveBond(group, old)
        mutant.AddBond(group, new, Chem.BondType.SINGLE)
        for index, change in ((old, 1), (new, -1)):
            mutant.GetAtomWithIdx(index).SetNoImplicit(True)
            mutant.GetAtomWithIdx(index).SetNumExplicitHs(hydrogens[index] + change)
        with suppress(InputError):
            yield standardise(Chem.MolToSmiles(mutant))
