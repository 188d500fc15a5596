"""Results that come in runs of sources, from `Graph._over_sources`."""

from collections.abc import Iterable

from gpugraph.backend import Array, Backend


def joined_runs(backend: Backend, runs: Iterable[tuple[Array, ...]]) -> tuple[Array, ...]:
    """Each array of the runs, end to end. A single run is not copied."""
    arrays = zip(*runs, strict=True)
    return tuple(each[0] if len(each) == 1 else backend.xp.concat(each) for each in arrays)
