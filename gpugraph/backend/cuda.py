"""The backend for an NVIDIA GPU. It uses CuPy, and queues its work on the caller's stream."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import cupy
import cupyx
import numpy as np
from cupy.cuda import runtime
from cupyx.scipy import sparse

from gpugraph.backend import cuda_memory
from gpugraph.backend.base import Array, Backend
from gpugraph.backend.cuda_compiler import LANES, STRIP, launch_on_gpu
from gpugraph.backend.cuda_namespace import namespace
from gpugraph.backend.kernel import Kernel

_MOST_BLOCK_ENTRIES = 2**31 - 1


def current_gpu() -> int:
    return runtime.getDevice()


def gpu_count() -> int:
    return runtime.getDeviceCount()


def gpu_holding(address: int) -> int:
    """Return the number of the GPU that holds `address`, or of the current GPU if it is 0.

    An empty array has the address 0.
    """
    return runtime.pointerGetAttributes(address).device if address else current_gpu()


class CudaBackend(Backend):
    """The backend of one GPU. `Backend` documents the methods."""

    xp = namespace
    lanes = LANES
    is_in_use = False
    strip = STRIP
    _finish_peak: Callable[[], int] | None = None

    def __init__(self, number: int) -> None:
        self.name = f"cuda:{number}"
        self.number = number
        self.device = cupy.cuda.Device(number)

    def model(self) -> str:
        return runtime.getDeviceProperties(self.number)["name"].decode()

    def owns(self, array: Any) -> bool:
        return isinstance(array, cupy.ndarray) and array.device.id == self.number

    def from_numpy(self, array: np.ndarray) -> Array:
        with self.active():
            return cupy.asarray(array)

    def borrow(self, array: object) -> Array:
        """View another library's array on this GPU as a CuPy array, without copying it.

        Work on the current stream waits for the pending writes to the array.
        """
        with self.active():
            return cupy.from_dlpack(array) if hasattr(array, "__dlpack__") else cupy.asarray(array)

    def to_numpy(self, array: Array) -> np.ndarray:
        with self.active():
            return cupy.asnumpy(array)

    def contiguous(self, array: Array) -> Array:
        return cupy.ascontiguousarray(array)

    def launch(
        self,
        kernel: Kernel,
        items: int,
        *args: Any,
        cost: int = 1,
        max_teams: int | None = None,
        **constants: int,
    ) -> None:
        if items > 0:
            launch_on_gpu(kernel, items, args, max_teams, constants)

    def uploads(self, blocks: Sequence[Sequence[np.ndarray]]) -> Iterator[list[Array]]:
        work, copying = cupy.cuda.get_current_stream(), cupy.cuda.Stream(non_blocking=True)
        sizes = [
            (max(x.size for x in column), column[0].dtype) for column in zip(*blocks, strict=True)
        ]
        slots = [
            [(cupyx.empty_pinned(*each), cupy.empty(*each)) for each in sizes] for _ in range(2)
        ]
        copied, used = [copying.record() for _ in slots], [work.record() for _ in slots]
        try:
            for number, block in enumerate(blocks):
                slot, arrays = number % 2, []
                copied[slot].synchronize()
                copying.wait_event(used[slot])
                for source, (pinned, there) in zip(block, slots[slot], strict=True):
                    pinned[: source.size] = source
                    arrays.append(there[: source.size])
                    arrays[-1].set(pinned[: source.size], stream=copying)
                copied[slot] = copying.record()
                work.wait_event(copied[slot])
                yield arrays
                used[slot] = work.record()
        finally:
            copying.synchronize()  # before the pinned memory is freed

    def has_strips(self, table: Any) -> bool:
        return super().has_strips(table) and table.data.ptr % 16 == 0

    def teams_at_once(self) -> int:
        return self._resident_warps

    @cached_property
    def _resident_warps(self) -> int:
        ask = partial(runtime.deviceGetAttribute, device=self.number)
        threads = ask(runtime.cudaDevAttrMaxThreadsPerMultiProcessor)
        return ask(runtime.cudaDevAttrMultiProcessorCount) * threads // LANES

    def sort(self, keys: Array) -> Array:
        keys.sort()
        return keys

    def sparse_matrix(
        self, offsets: Array, indices: Array, values: Array, columns: int | None = None
    ) -> Any:
        # cuSPARSE needs the same dtype for offsets and indices.
        indices = indices.astype(offsets.dtype, copy=False)
        return _csr(offsets, indices, values, offsets.size - 1 if columns is None else columns)

    def ranked_matrix(self, offsets: Array, indices: Array, values: Array, columns: int) -> Any:
        parts = values, indices.astype(offsets.dtype, copy=False), offsets
        return sparse.csr_matrix(parts, shape=(offsets.size - 1, columns))

    def library_product(
        self, offsets: Array, indices: Array, values: Array | None
    ) -> Callable[[Array], Array] | None:
        """Multiply with cuSPARSE, in blocks of rows that fit its faster 32-bit offsets."""
        # Without weights cuSPARSE would need an array of ones, and our kernel is faster.
        if indices.size == 0 or values is None:
            return None
        blocks, n, row, first = [], offsets.size - 1, 0, 0
        while row < n:
            end_row, end = n, indices.size
            if end - first > _MOST_BLOCK_ENTRIES:
                end_row = int(cupy.count_nonzero(offsets <= first + _MOST_BLOCK_ENTRIES)) - 1
                end = int(offsets[end_row])
            starts = (offsets[row : end_row + 1] - first).astype(np.int32)
            blocks.append(_csr(starts, indices[first:end], values[first:end], n))
            row, first = end_row, end
        return partial(_multiply, blocks)

    def owns_sparse(self, matrix: Any) -> bool:
        return sparse.issparse(matrix) and self.owns(matrix.data)

    def free_memory(self) -> int:
        with self.active():
            return cuda_memory.free_bytes()

    def description(self) -> dict[str, Any]:
        driver = runtime.driverGetVersion()
        return {"model": self.model(), "cupy": cupy.__version__, "cuda_driver": driver}

    def reset_peak_memory(self) -> bool:
        with self.active():
            self._finish_peak = cuda_memory.watch_peak()
        return self._finish_peak is not None

    def peak_memory(self) -> int | None:
        with self.active():
            return self._finish_peak() if self._finish_peak else None

    def synchronize(self) -> None:
        with self.active():
            cupy.cuda.get_current_stream().synchronize()

    @contextmanager
    def active(self) -> Iterator[None]:
        self.is_in_use = True
        # By default CuPy ignores a solver's failure, and returns NaN where NumPy raises.
        with cupy.cuda.Device(self.number), cupyx.errstate(linalg="raise"):
            yield


def _csr(offsets: Array, indices: Array, values: Array, columns: int) -> Any:
    matrix = sparse.csr_array((values, indices, offsets), shape=(offsets.size - 1, columns))
    matrix.has_canonical_format = True
    return matrix


def _multiply(blocks: list[Any], x: Array) -> Array:
    vector = cupy.ascontiguousarray(x).reshape(-1)
    parts = [block @ vector for block in blocks]
    return (parts[0] if len(parts) == 1 else cupy.concatenate(parts)).reshape(x.shape)
