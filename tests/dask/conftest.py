import pytest


@pytest.fixture(scope="module")
def cluster():
    """A client of two worker processes, which listen on loopback only."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    """The cluster, as the place where collections are computed."""
    import dask

    settings = {"scheduler": "distributed", "dataframe.shuffle.method": "p2p"}
    with cluster.as_current(), dask.config.set(settings):
        yield cluster
