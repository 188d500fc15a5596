"""The cuBLAS routines behind CuPy's `matmul` and stacked `solve`, on NumPy and LAPACK."""

from functools import partial

import numpy as np
from scipy.linalg import get_lapack_funcs

from tests.devices.host_cupy.runtime import array_at, matrix_at
from tests.devices.host_cupy.traffic import count_launch

CUBLAS_OP_N, CUBLAS_OP_T = 0, 1
CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER = 0, 1
CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_TF32 = 68, 69, 77
CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC = 70, 71
CUBLAS_GEMM_DEFAULT, CUBLAS_GEMM_DEFAULT_TENSOR_OP = -1, 99


def create():
    return 1


def destroy(handle):
    """A handle holds nothing."""


def _stack(address, dtype, rows, columns, leading, stride, count, transposed=False):
    stored = (columns, rows) if transposed else (rows, columns)
    matrix_at(address, dtype, *stored, leading)
    stack = array_at(address, dtype, (count, *stored), (stride, 1, leading))
    return stack.mT if transposed else stack


def gemmStridedBatchedEx(
    handle, turn_a, turn_b, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb, b_stride,
    beta, c, c_type, ldc, c_stride, count, *precision,
):  # fmt: skip
    """CuPy always passes an `alpha` of 1 and a `beta` of 0."""
    count_launch("cublas gemm")
    left = _stack(a, a_type, m, k, lda, a_stride, count, turn_a)
    right = _stack(b, b_type, k, n, ldb, b_stride, count, turn_b)
    with np.errstate(all="ignore"):
        _stack(c, c_type, m, n, ldc, c_stride, count)[...] = left @ right


def gemmEx(handle, turn_a, turn_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, *result):
    operands = a, a_type, lda, 0, b, b_type, ldb, 0
    gemmStridedBatchedEx(handle, turn_a, turn_b, m, n, k, alpha, *operands, beta, *result[:3], 0, 1)


def _listed(addresses, count, dtype, rows, columns, leading):
    """The matrices whose addresses are in device memory."""
    starts = array_at(addresses, np.uintp, count).tolist()
    return [matrix_at(start, dtype, rows, columns, leading) for start in starts]


def _gemm_of_lists(
    dtype, handle, turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count
):
    assert not turn_a
    assert not turn_b
    count_launch("cublas gemm")
    lists = [(a, m, k, lda), (b, k, n, ldb), (c, m, n, ldc)]
    stacks = (_listed(addresses, count, dtype, *shape) for addresses, *shape in lists)
    with np.errstate(all="ignore"):
        for left, right, result in zip(*stacks, strict=True):
            result[...] = left @ right


sgemmBatched = partial(_gemm_of_lists, np.float32)
dgemmBatched = partial(_gemm_of_lists, np.float64)


def _copy(dtype, handle, turn_a, turn_b, m, n, alpha, a, lda, beta, b, ldb, c, ldc):
    """`asfortranarray` transposes through this routine, which could also scale and add."""
    count_launch("cublas geam")
    matrix_at(c, dtype, m, n, ldc)[...] = _stack(a, dtype, m, n, lda, 0, 1, turn_a)[0]


sgeam, dgeam = partial(_copy, np.float32), partial(_copy, np.float64)


def dgetrfBatched(handle, n, a, lda, pivots, statuses, count):
    count_launch("cublas getrf")
    pivots, statuses = array_at(pivots, np.int32, (count, n)), array_at(statuses, np.int32, count)
    factor = get_lapack_funcs("getrf", dtype=np.float64)
    for i, matrix in enumerate(_listed(a, count, np.float64, n, n, lda)):
        matrix[...], pivots[i], statuses[i] = factor(matrix)


def dgetrsBatched(handle, turn, n, columns, a, lda, pivots, b, ldb, status, count):
    count_launch("cublas getrs")
    factors, pivots = _listed(a, count, np.float64, n, n, lda), array_at(pivots, "i", (count, n))
    solve = get_lapack_funcs("getrs", dtype=np.float64)
    for i, sides in enumerate(_listed(b, count, np.float64, n, columns, ldb)):
        sides[...] = solve(factors[i], pivots[i], sides, turn)[0]
    array_at(status, np.int32, 1)[0] = 0
