import secrets
from importlib.util import find_spec

import pytest

from glacier_retrieval import InputError
from glacier_retrieval.library import build
from glacier_retrieval.model.glacier import Glacier
from tests.library.structures import contents

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")


@pytest.fixture(scope="module")
def cluster():
    """Two nodes on loopback that contact nothing else."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback, with no look-up of a route
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # or Ray would write one into the home folder
        from ray._private import node, ray_constants
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER
        # Even with the dashboard and usage statistics off, this process would ask for cloud metadata.
        patch.setattr(node.Node, "start_api_server", lambda *_, **__: None)
        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, num_gpus=0, no_monitor=True, include_log_monitor=False)
            yield cluster
        finally:
            cluster.shutdown()


def test_a_cluster_that_loses_a_node_builds_the_same_bytes(cluster, make, tmp_path, monkeypatch):
    def kill_half_way(stage, done, total):
        if stage == "Predicting shards" and done == total // 2:
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    monkeypatch.setattr(build, "SHARD_SIZE", 1)
    alone = make(tmp_path / "alone")
    monkeypatch.setattr(Glacier, "forward", None)  # in this process only
    together = make(tmp_path / "together", ray=cluster.address, progress=kill_half_way)
    assert not cluster.worker_nodes
    assert contents(together.folder) == contents(alone.folder)


def test_a_cluster_without_gpus_refuses_cuda(cluster, make, tmp_path):
    with pytest.raises(InputError, match="no worker for this --device"):
        make(tmp_path, ray=cluster.address, device="cuda")
