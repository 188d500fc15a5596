"""The cuSOLVER routines behind CuPy's `eigh`, `qr`, `svd` and `solve`, on LAPACK.

As the real ones do, they report a failure only in a status word, which CuPy may ignore.
"""

import numpy as np
from scipy.linalg import lapack

from tests.devices.host_cupy.runtime import array_at, matrix_at
from tests.devices.host_cupy.traffic import count_launch

CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR = 0, 1


def create():
    return 1


def destroy(handle):
    """A handle holds nothing."""


createParams, destroyParams = create, destroy


def _one_word(*arguments):
    return 1


dgeqrf_bufferSize = dorgqr_bufferSize = dgesvd_bufferSize = dgetrf_bufferSize = _one_word


def xsyevd_bufferSize(*arguments):
    return 1, 1


def _report(routine, address, status):
    count_launch(f"cusolver {routine}")
    array_at(address, np.int32, 1)[0] = status


def eigenpairs_in_place(matrices, values, triangle):
    """Returns the status."""
    try:
        values[...], matrices[...] = np.linalg.eigh(matrices, triangle)
    except np.linalg.LinAlgError:
        values[...] = matrices[...] = np.nan
        return 1
    return 0


def xsyevd(handle, params, job, triangle, n, a_type, a, lda, w_type, w, *rest):
    matrix, values = matrix_at(a, a_type, n, n, lda), array_at(w, w_type, n)
    _report("syevd", rest[-1], eigenpairs_in_place(matrix, values, "LU"[triangle]))


def dgeqrf(handle, m, n, a, lda, tau, work, work_size, status):
    matrix = matrix_at(a, np.float64, m, n, lda)
    matrix[...], array_at(tau, np.float64, min(m, n))[...], _, outcome = lapack.dgeqrf(matrix)
    _report("geqrf", status, outcome)


def dorgqr(handle, m, n, k, a, lda, tau, work, work_size, status):
    matrix = matrix_at(a, np.float64, m, n, lda)
    matrix[...], _, outcome = lapack.dorgqr(matrix, array_at(tau, np.float64, k))
    _report("orgqr", status, outcome)


def dgesvd(handle, job_u, job_vt, m, n, a, lda, s, u, ldu, vt, ldvt, *rest):
    assert (chr(job_u), chr(job_vt)) == ("O", "S"), "only the thin factors are supported"
    matrix, values = matrix_at(a, np.float64, m, n, lda), array_at(s, np.float64, n)
    right, outcome = matrix_at(vt, np.float64, n, n, ldvt), 0
    try:
        matrix[...], values[...], right[...] = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        values[...], outcome = np.nan, 1
    _report("gesvd", rest[-1], outcome)


def dgetrf(handle, m, n, a, lda, work, pivots, status):
    matrix = matrix_at(a, np.float64, m, n, lda)
    matrix[...], array_at(pivots, np.int32, min(m, n))[...], outcome = lapack.dgetrf(matrix)
    _report("getrf", status, outcome)


def dgetrs(handle, turn, n, columns, a, lda, pivots, b, ldb, status):
    factors, sides = matrix_at(a, np.float64, n, n, lda), matrix_at(b, np.float64, n, columns, ldb)
    sides[...], outcome = lapack.dgetrs(factors, array_at(pivots, np.int32, n), sides, turn)
    _report("getrs", status, outcome)
