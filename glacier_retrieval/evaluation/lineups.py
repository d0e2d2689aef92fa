"""Each case's candidates after the one standardiser, in an order that no spelling or listing can change."""

import random
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby

import numpy as np
from rdkit import Chem, rdBase

from candidates.parallel import batched, parallel_map
from candidates.standardise import Structure, StructureError, standardise
from glacier_retrieval.evaluation.benchmark import Benchmark, Case


@dataclass(frozen=True)
class Lineup:
    """Shared by all cases with one truth and one list."""

    structures: list[Structure]  # the distinct ones, sorted; the truth is among them even if it is not listed
    truth: int  # its position there, or -1 if it is no valid structure
    members: np.ndarray  # [candidates] positions in `structures`; -1 for an invalid SMILES
    is_true: np.ndarray  # [candidates]


def standardise_truths(cases: Sequence[Case]) -> dict[Case, Structure | str]:
    """In order of mass, which brings lists that share candidates together. A reason stands in for an invalid one."""
    structures = chain.from_iterable(parallel_map(_structures, batched((case.smiles for case in cases), 5000)))

    def place(pair: tuple[Case, Structure | str]) -> tuple[float, str]:
        return (0.0, "") if isinstance(pair[1], str) else (pair[1].mass, pair[1].smiles)

    return dict(sorted(zip(cases, structures, strict=True), key=place))


def draw_strangers(truths: dict[Case, Structure | str]) -> dict[Case, Case]:
    """For the shuffled control: each usable case gets one of another molecule, unless there is only one molecule."""
    skeletons = {c: truth.skeleton for c, truth in truths.items() if isinstance(truth, Structure) and not c.problem}
    if len(set(skeletons.values())) < 2:
        return {}
    pool, draw, strangers = list(skeletons), random.Random(0), {}
    for case in pool:
        while skeletons[stranger := draw.choice(pool)] == skeletons[case]:
            pass
        strangers[case] = stranger
    return strangers


def line_up(benchmark: Benchmark, cases: Iterable[Case]) -> Iterator[tuple[list[Case], Lineup]]:
    """Runs of cases that share a lineup."""
    waiting: deque[list[Case]] = deque()

    def tasks() -> Iterator[tuple[str, Sequence[str], bool]]:
        for (smiles, listed), run in groupby(cases, lambda case: (case.smiles, benchmark.candidates(case))):
            waiting.append(list(run))
            yield smiles, listed, benchmark.protocol.distinct

    for lineup in parallel_map(_line_up, tasks()):
        yield waiting.popleft(), lineup


def _line_up(task: tuple[str, Sequence[str], bool]) -> Lineup:
    written, listed, distinct = task
    truth = _structure(written)
    if isinstance(truth, str):
        return Lineup([], -1, np.full(len(listed), -1), np.zeros(len(listed), dtype=bool))
    found = list(zip(listed, _structures(listed), strict=True))
    valid = [(text, structure) for text, structure in found if isinstance(structure, Structure)]
    twins = [text for text, structure in valid if structure.skeleton == truth.skeleton]
    decoys = sorted((s for _, s in valid if s.skeleton != truth.skeleton), key=lambda structure: structure.smiles)
    if distinct:
        decoys, twins = list({structure.skeleton: structure for structure in decoys}.values()), twins[:1]
    structures = sorted({truth, *decoys}, key=lambda structure: structure.smiles)
    position = {structure: index for index, structure in enumerate(structures)}
    members = [position[truth]] * len(twins) + [position[decoy] for decoy in decoys] + [-1] * (len(found) - len(valid))
    # The standardiser merges more than an InChIKey does. A tautomer or salt of the truth that the protocol
    # lists as a decoy stays one, and ties with it.
    copies = max(1, Counter(map(_plain_skeleton, twins))[_plain_skeleton(written)]) if len(twins) > 1 else len(twins)
    return Lineup(structures, position[truth], np.array(members, dtype=int), np.arange(len(members)) < copies)


def _plain_skeleton(smiles: str) -> str:
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles.strip())
        return Chem.MolToInchiKey(mol)[:14] if mol else smiles


def _structures(smiles: Sequence[str]) -> list[Structure | str]:
    return list(map(_structure, smiles))


@lru_cache(maxsize=32_768)
def _structure(smiles: str) -> Structure | str:
    try:
        return standardise(smiles)
    except StructureError as error:
        return str(error)
