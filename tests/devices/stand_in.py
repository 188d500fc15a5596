"""Backends over array-api-strict on a non-default device, which count what a GPU would wait for."""

from contextlib import contextmanager
from dataclasses import dataclass

import array_api_strict as strict
import numpy as np
from array_api_strict._array_object import Array

from gpugraph.backend import HOST, Backend, devices


@dataclass
class Traffic:
    waits: int = 0
    downloaded: int = 0  # array elements
    uploaded: int = 0
    launches: int = 0


traffic = Traffic()


@contextmanager
def at_most(*, waits, transferred=64, launches=None):
    """Fail if the block makes the host wait, copy or launch more than this."""
    traffic.__init__()
    yield
    assert traffic.waits <= waits, f"too many host waits: {traffic}"
    assert traffic.downloaded + traffic.uploaded <= transferred, f"too much copied: {traffic}"
    assert traffic.launches <= (launches or 8 * waits), f"too many launches: {traffic}"


class StandInSparse:
    """The stand-in's sparse type."""

    def __init__(self, backend, on_host):
        self.backend, self.on_host = backend, on_host
        self.shape, self.ndim = on_host.shape, on_host.ndim
        if on_host.format == "csr":
            parts = on_host.data, on_host.indices, on_host.indptr
            self.data, self.indices, self.indptr = map(backend._wrap, parts)


class StandIn(Backend):
    """Runs the CPU kernels, after NVRTC has compiled the same call for a GPU."""

    name, xp, device = "stand-in", strict, strict.Device("device1")
    lanes, strip = HOST.lanes, HOST.strip

    def owns(self, array):
        return isinstance(array, Array) and array.device == self.device

    def _wrap(self, array):
        return Array._new(array, self.device)

    def _unwrap(self, array):
        if not self.owns(array):
            raise TypeError(
                f"a {type(array).__name__} from another device was passed to {self.name}"
            )
        return array._array

    def from_numpy(self, array):
        traffic.uploaded += array.size
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{self.name} cannot hold dtype {array.dtype}")
        return self._wrap(np.array(array))

    def to_numpy(self, array):
        traffic.waits += 1
        traffic.downloaded += array.size
        return self._unwrap(array).copy()

    def contiguous(self, array):
        return self._wrap(np.ascontiguousarray(self._unwrap(array)))

    def empty(self, shape, dtype):
        # Poisoned, since a GPU's memory pool hands back old contents.
        return self.full(shape, np.nan if strict.isdtype(dtype, "real floating") else 111, dtype)

    def launch(self, kernel, items, *args, cost=1, max_teams=None, **constants):
        traffic.launches += 1
        args = [self._unwrap(arg) if getattr(arg, "ndim", 0) else arg for arg in args]
        if items > 0:
            self._run(kernel, items, args, cost, max_teams, constants)

    def _run(self, kernel, items, args, cost, max_teams, constants):
        from tests.devices.nvrtc import compile_call

        if kernel.per != "thread":
            compile_call(kernel, items, args, constants)
        HOST.launch(kernel, items, *args, cost=cost, max_teams=max_teams, **constants)

    def sort(self, keys):
        return strict.sort(keys)

    def sparse_matrix(self, offsets, indices, values, columns=None):
        return StandInSparse(
            self, HOST.sparse_matrix(*map(self._unwrap, (offsets, indices, values)), columns)
        )

    def ranked_matrix(self, offsets, indices, values, columns):
        return StandInSparse(
            self, HOST.ranked_matrix(*map(self._unwrap, (offsets, indices, values)), columns)
        )

    def owns_sparse(self, matrix):
        return isinstance(matrix, StandInSparse) and matrix.backend is self

    def sparse_entries(self, matrix):
        return tuple(map(self._wrap, HOST.sparse_entries(matrix.on_host)))

    def free_memory(self):
        return HOST.free_memory()

    def synchronize(self):
        traffic.waits += 1

    def active(self):
        return HOST.active()


class Emulated(StandIn):
    """Runs the CUDA source of the kernels, on a device whose default float is float32."""

    name, device = "emulated", strict.Device("device2")
    lanes, strip = 32, 128

    def teams_at_once(self):
        return 8192  # an H100 has about as many, so work is split as it is there

    def _run(self, kernel, items, args, cost, max_teams, constants):
        from tests.devices.emulator import emulate

        emulate(kernel, items, args, max_teams, constants)


def _count_wait(owner, name, when=lambda *args: True):
    original = getattr(owner, name)

    def counted(*args, **kwargs):
        traffic.waits += bool(when(*args))
        return original(*args, **kwargs)

    setattr(owner, name, counted)


def _refuse_export(array, *args, **kwargs):
    raise RuntimeError("a silent copy to the host: use the backend's to_numpy")


def register():
    if StandIn.name in devices.backends:
        return
    for backend in (StandIn(), Emulated()):
        devices.register(backend)
    Array.__dlpack__ = _refuse_export
    for name in ("__bool__", "__int__", "__float__", "__index__"):
        _count_wait(Array, name)
    # A result whose size depends on the data makes the host wait for that size.
    for name in ("__getitem__", "__setitem__"):
        _count_wait(
            Array, name, lambda _, key, *value: isinstance(key, Array) and key.dtype == strict.bool
        )
    for name in ("nonzero", "repeat", "clip", "unique_values", "unique_counts", "unique_inverse"):
        _count_wait(strict, name)
