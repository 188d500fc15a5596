"""An NVIDIA GPU: CuPy arrays, cupyx sparse matrices and kernels on the caller's stream."""

from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np
from array_api_compat import cupy as namespace
from cupyx.scipy import sparse

from gpugraph.backend.base import Array, Backend
from gpugraph.backend.cuda_compiler import LANES, STRIP, launch_on_gpu
from gpugraph.backend.kernel import Kernel


def current_gpu() -> int:
    return cupy.cuda.runtime.getDevice()


def gpu_count() -> int:
    return cupy.cuda.runtime.getDeviceCount()


class CudaBackend(Backend):
    xp = namespace
    lanes = LANES
    strip = STRIP

    def __init__(self, number: int) -> None:
        self.name = f"cuda:{number}"
        self.number = number
        self.device = cupy.cuda.Device(number)

    def model(self) -> str:
        return cupy.cuda.runtime.getDeviceProperties(self.number)["name"].decode()

    def owns(self, array: Any) -> bool:
        return isinstance(array, cupy.ndarray) and array.device.id == self.number

    def from_numpy(self, array: np.ndarray) -> Array:
        with self.active():
            return cupy.asarray(array)

    def from_dlpack(self, array: object) -> Array:
        with self.active():
            return cupy.from_dlpack(array)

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

    def sort(self, keys: Array) -> Array:
        keys.sort()
        return keys

    def sparse_matrix(self, offsets: Array, indices: Array, values: Array) -> Any:
        # cuSPARSE takes one index type.
        indices = indices.astype(offsets.dtype, copy=False)
        matrix = sparse.csr_array((values, indices, offsets), shape=(offsets.size - 1,) * 2)
        matrix.has_canonical_format = True
        return matrix

    def owns_sparse(self, matrix: Any) -> bool:
        return sparse.issparse(matrix) and self.owns(matrix.data)

    def free_memory(self) -> int:
        with self.active():
            return cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()

    def synchronize(self) -> None:
        with self.active():
            cupy.cuda.get_current_stream().synchronize()

    def active(self) -> AbstractContextManager[object]:
        return cupy.cuda.Device(self.number)
