"""Turning the argument `client` into a connected Dask client, with local workers if needed."""

import atexit
import logging
from typing import Any

from gpugraph.backend.devices import device_or_default, gpus
from gpugraph.backend.settings import settings
from gpugraph.distributed.extra import dask

LOCAL = "local"
PATIENCE = 30.0  # seconds to wait for a scheduler to answer, or to get its first worker

_CPU_WORKERS = 2
# A terminal sends Ctrl-C to the workers too. If they died, every graph they hold would be lost.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
_opened: dict[tuple[str, bool], Any] = {}


def connect(client: Any, device: str | None) -> tuple[Any, dict[str, str]]:
    """Return a connected client, and a dict from each worker's address to its device."""
    device = kind_of(device)
    if client is None or client == LOCAL:
        every_gpu = device == "cuda"
        count = len(gpus()) if every_gpu else _CPU_WORKERS
        client = _open(LOCAL, count, every_gpu)
        addresses = _addresses(client, count)
        return client, {at: f"cuda:{i}" if every_gpu else device for i, at in enumerate(addresses)}
    if isinstance(client, str):
        client = _open(client)
    elif not isinstance(client, dask().Client) or client.asynchronous:
        raise TypeError(
            f"client must be a synchronous distributed.Client, a scheduler's address or "
            f"{LOCAL!r}, not {client!r}"
        )
    return client, dict.fromkeys(_addresses(client, 1), device)


def kind_of(device: str | None) -> str:
    return device_or_default(device or None)


def _open(address: str, workers: int = 0, every_gpu: bool = False) -> Any:
    """Connect to a scheduler, or start a local cluster. Later calls reuse the same client."""
    client = _opened.get((address, every_gpu))
    if client is not None and client.status == "running":
        return client
    target = local_cluster(workers) if address == LOCAL else address
    # Construct in two steps, so that a failed client can be closed and does not delay the exit.
    client = object.__new__(dask().Client)
    try:
        client.__init__(target, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        client.close()
        raise ConnectionError(
            f"cannot reach a Dask scheduler at {address} ({error}); check the address, which "
            f"looks like tcp://host:8786, or pass {LOCAL!r} to start workers on this machine"
        ) from None
    atexit.register(client.close)
    _opened[address, every_gpu] = client
    return client


def local_cluster(workers: int) -> Any:
    try:
        return dask().LocalCluster(
            n_workers=workers,
            threads_per_worker=max(1, settings.threads // workers),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,  # jobs check their own memory, and blocks cannot spill to disk
            silence_logs=logging.CRITICAL,
            preload=[_IGNORE_CTRL_C],
        )
    except RuntimeError as error:
        raise RuntimeError(
            f"the local workers did not start ({error}); each worker imports the running script, "
            'so run it from a file and put its work under `if __name__ == "__main__":`'
        ) from None


def _addresses(client: Any, at_least: int) -> list[str]:
    """Wait until the cluster has `at_least` workers, and return the addresses of all, sorted."""
    if client.status != "running":
        raise ConnectionError(f"the Dask client is {client.status}; pass one that is connected")
    try:
        client.wait_for_workers(at_least, timeout=PATIENCE)
    except TimeoutError:
        raise ConnectionError(
            f"the scheduler at {client.scheduler.address} still has too few workers after "
            f"{PATIENCE:g} s; start some with `dask worker {client.scheduler.address}`"
        ) from None
    return sorted(client.nthreads())
