"""What CuPy ships as machine code for a GPU: Thrust's sorts, CUB, and the stacked `eigh`."""

import sys
from types import ModuleType

import cupy
import cupyx
import numpy as np
from cupy.linalg._util import _check_cusolver_dev_info_if_synchronization_allowed as check_status

from tests.devices.host_cupy.cusolver import eigenpairs_in_place
from tests.devices.host_cupy.runtime import array_at, on_host
from tests.devices.host_cupy.traffic import count, count_launch


def _count_sort():
    count_launch("thrust sort")
    count(waits=1)


def _sort(dtype, values, work, shape):
    _count_sort()
    array_at(values, dtype, shape).sort()


def _argsort(dtype, order, values, work, shape):
    _count_sort()
    array_at(order, np.int64, shape)[...] = array_at(values, dtype, shape).argsort(kind="stable")


def _lexsort(dtype, order, keys, n_keys, length):
    _count_sort()
    array_at(order, np.int64, length)[...] = np.lexsort(array_at(keys, dtype, (n_keys, length)))


def _stacked_eigh(stack, triangle, with_vectors):
    count_launch("cusolver syevj")
    vectors, values = stack.copy(), cupy.empty(stack.shape[:-1], stack.dtype)
    status = eigenpairs_in_place(on_host(vectors), on_host(values), triangle)
    check_status("syevjBatched", cupy.full(1, status, np.int32))
    return values, vectors


def install():
    thrust = cupy.cuda.thrust
    thrust.sort, thrust.argsort, thrust.lexsort = _sort, _argsort, _lexsort
    # Without CUB, CuPy generates its own reductions and scans.
    cupy._core.set_routine_accelerators([])
    cupy._core.set_reduction_accelerators([])
    cupyx.cusolver = sys.modules["cupyx.cusolver"] = ModuleType("cupyx.cusolver")
    cupyx.cusolver.syevj = _stacked_eigh
