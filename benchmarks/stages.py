"""Each stage of a prediction beside its floor, in microseconds a molecule, on one core and on a GPU if there is one.

Run `python -m benchmarks.stages DATA > benchmarks/results/stages.json`. Times are the better of two passes.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import torch
from rdkit import Chem
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.common import NOT_MEASURED, processor
from candidates.standardise import standardise_all
from glacier_retrieval.cli.process import tune_process
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.ion import PROTONATED
from glacier_retrieval.featurize.molecules import molecular_graph
from glacier_retrieval.model.batch import batch_ions
from glacier_retrieval.model.devices import mixed_precision
from glacier_retrieval.prediction.engine import Engine, Fragmented
from glacier_retrieval.prediction.preparation import Prepared, prepare_all

MOLECULES = 4096
COUNTED = 256  # molecules whose operations are counted
GPU_REPEATS = 16


def microseconds(work: Callable[[], object], count: int, clock: Callable[[], float] = time.process_time) -> float:
    times = []
    for _ in range(2):
        start = clock()
        work()
        times.append(clock() - start)
    return round(1e6 * min(times) / count, 3)


def predict(batch: Fragmented) -> torch.Tensor:
    count = len(batch.positions)
    return batch.spectra(range(count), [Condition((30.0,))] * count).intensity.cpu()


def network(engine: Engine, ions: list[Prepared], side: int, clock: Callable[[], float]) -> dict[str, float]:
    """The floor is the network's matrix operations at the rate of one large matrix product."""
    matrix = torch.rand(side, side, device=engine.device)
    with torch.inference_mode(), mixed_precision(engine.device):
        with FlopCounterMode(display=False) as counter:
            for _, ion, proposals in ions[:COUNTED]:
                fragmentation = engine.network(batch_ions([ion], [proposals], engine.network.config, engine.device))
                predict(Fragmented(engine.network, fragmentation, [0]))
        product = microseconds(lambda: [matrix @ matrix for _ in range(10)][-1][0, 0].item(), 10, clock)
    operations, rate = counter.get_total_flops() / COUNTED, 2 * side**3 / product
    return {
        "network": microseconds(lambda: engine.map(predict, ions), len(ions), clock),
        "floor of the network": round(operations / rate, 3),
        "million operations": round(operations / 1e6),
        "matrix GFLOP/s": round(rate / 1e3),
    }


if __name__ == "__main__":
    tune_process()
    torch.set_num_threads(1)
    engine = Engine.load(device="cpu")
    config, table = engine.network.config, pd.read_parquet(Path(sys.argv[1], "structures.parquet"))
    drawn = standardise_all(texts := table.smiles.sample(MOLECULES, random_state=2).tolist())
    ions = [ion for ion in prepare_all([(s, [PROTONATED]) for s in drawn], config) if isinstance(ion, Prepared)]
    cpu = {
        "floor: RDKit's parse": microseconds(lambda: list(map(Chem.MolFromSmiles, texts)), len(texts)),
        "standardise": microseconds(lambda: standardise_all(texts), len(texts)),
        "featurise": microseconds(lambda: [molecular_graph(ion.structure) for ion in ions], len(ions)),
        "list pieces": microseconds(lambda: [config.propose(ion.ion.graph) for ion in ions], len(ions)),
        **network(engine, ions, 1024, time.process_time),
    }
    with patch("glacier_retrieval.model.devices.has_fast_bfloat16", lambda device: False):
        cpu["network in float32"] = microseconds(lambda: engine.map(predict, ions), len(ions))
    gpu: object = NOT_MEASURED
    if torch.cuda.is_available():
        gpu = {"name": torch.cuda.get_device_name()}
        gpu |= network(Engine.load(device="cuda"), ions * GPU_REPEATS, 8192, time.perf_counter)
    print(json.dumps({"processor": processor(), "cpu": cpu, "gpu": gpu}, indent=2))
