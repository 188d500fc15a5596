"""What CuPy ships as machine code for a GPU: Thrust's sorts, CUB, the stacked `eigh` and the
random generator. Also cupyx's iterative solvers, which only the benchmark's peers call.
"""

import sys
import warnings
from types import ModuleType, SimpleNamespace

import cupy
import cupyx.scipy.sparse.linalg
import numpy as np
import scipy.sparse.linalg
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


def _uploaded(result):
    if isinstance(result, tuple):
        return tuple(map(_uploaded, result))
    return cupy.asarray(result) if isinstance(result, np.ndarray) else result


def _generator(seed):
    draw = np.random.default_rng(seed).random
    return SimpleNamespace(random=lambda *shape, **options: _uploaded(draw(*shape, **options)))


def _with_scipy(solve):
    def on_the_device(a, *given, **options):
        def multiply(x):
            return (a @ cupy.asarray(x)).get()

        def downloaded(value):
            return value.get() if isinstance(value, cupy.ndarray) else value

        operator = scipy.sparse.linalg.LinearOperator(a.shape, multiply, dtype=a.dtype)
        options = {name: downloaded(value) for name, value in options.items()}
        with warnings.catch_warnings(action="ignore"):  # cupyx stops at its step limit in silence
            try:
                return _uploaded(solve(operator, *map(downloaded, given), **options))
            except scipy.sparse.linalg.ArpackNoConvergence as unfinished:
                return _uploaded((unfinished.eigenvalues, unfinished.eigenvectors))

    return on_the_device


def install():
    cupy.random.default_rng = _generator
    for name in ("cg", "eigsh", "lobpcg"):
        setattr(cupyx.scipy.sparse.linalg, name, _with_scipy(getattr(scipy.sparse.linalg, name)))
    thrust = cupy.cuda.thrust
    thrust.sort, thrust.argsort, thrust.lexsort = _sort, _argsort, _lexsort
    # Without CUB, CuPy generates its own reductions and scans.
    cupy._core.set_routine_accelerators([])
    cupy._core.set_reduction_accelerators([])
    cupyx.cusolver = sys.modules["cupyx.cusolver"] = ModuleType("cupyx.cusolver")
    cupyx.cusolver.syevj = _stacked_eigh
