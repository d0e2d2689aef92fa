"""A FAISS index that sums one table entry for each 4-bit cell of a code: on a GPU, or by its fast scan."""

from typing import Any

import numpy as np

from candidates.errors import InputError

STEPS = 16  # of intensity, in four bits
_MOST_ON_GPU = 2048  # results a query
_DECODED_PER_STEP = 4096


class Scan:
    def __init__(self, codes: np.ndarray) -> None:
        """`codes` are [ions, cells]. Each step of a cell is a unit vector, so a query is its own look-up table."""
        faiss, cells = import_faiss(), codes.shape[1]
        self._packed = faiss.IndexPQ(cells * STEPS, cells, 4, faiss.METRIC_INNER_PRODUCT)
        unit_vectors = np.tile(np.eye(STEPS, dtype=np.float32), (cells, 1))
        faiss.copy_array_to_vector(unit_vectors.ravel(), self._packed.pq.centroids)
        self._packed.is_trained = True
        self._packed.add_sa_codes(codes[:, ::2] | codes[:, 1::2] << 4)
        self._fast = faiss.IndexPQFastScan(self._packed)
        self.is_on_gpu = faiss.get_num_gpus() > 0
        self._flat = self._on_gpu(faiss) if self.is_on_gpu else None

    def best(self, tables: np.ndarray, count: int) -> np.ndarray:
        """[queries, count] the ions whose sums over `tables` [queries, cells, STEPS] are highest."""
        index = self._flat if self._flat is not None and count <= _MOST_ON_GPU else self._fast
        return index.search(tables.reshape(len(tables), -1), count)[1].clip(0)  # FAISS pads with -1

    def _on_gpu(self, faiss: Any) -> Any:
        """There is no fast scan there, but the same sums are one matrix product."""
        options = faiss.GpuMultipleClonerOptions()
        options.useFloat16 = True
        flat = faiss.index_cpu_to_all_gpus(faiss.IndexFlatIP(self._packed.d), options, ngpu=1)
        for start in range(0, self._packed.ntotal, _DECODED_PER_STEP):
            flat.add(self._packed.reconstruct_n(start, min(_DECODED_PER_STEP, self._packed.ntotal - start)))
        return flat


def import_faiss() -> Any:
    try:
        import faiss
    except ModuleNotFoundError:
        raise InputError(
            "The open search needs FAISS; run `pip install 'glacier-retrieval[cpu]'` (or [gpu]), or give --exact."
        ) from None
    return faiss
