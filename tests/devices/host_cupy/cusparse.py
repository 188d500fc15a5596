"""The cuSPARSE routines behind cupyx's products and conversions, on SciPy.

A descriptor is a NumPy or SciPy view of the device's memory.
"""

import numpy as np
from scipy.sparse import csr_array

from tests.devices.host_cupy.runtime import array_at, matrix_at
from tests.devices.host_cupy.traffic import count_launch

CUSPARSE_INDEX_32I, CUSPARSE_INDEX_64I = np.int32, np.int64
CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE = False, True
CUSPARSE_INDEX_BASE_ZERO = CUSPARSE_ORDER_COL = CUSPARSE_ACTION_NUMERIC = None
CUSPARSE_MV_ALG_DEFAULT = CUSPARSE_MM_ALG_DEFAULT = CUSPARSE_CSR2CSC_ALG1 = None
CUSPARSE_SPARSETODENSE_ALG_DEFAULT = None
_VERSION = 12700


def _unused(*arguments):
    """Serves as a handle, as the size of a workspace, and to destroy a descriptor."""
    return 1


create = destroy = createMatDescr = destroyMatDescr = _unused
destroySpMat = destroySpVec = destroyDnMat = destroyDnVec = _unused
csrGet = spVecGet = dnMatGet = dnVecGet = _unused
spMV_bufferSize = spMM_bufferSize = sparseToDense_bufferSize = csr2cscEx2_bufferSize = _unused
xcsrsort_bufferSizeExt = xcoosort_bufferSizeExt = _unused


def is_cuda_python_build():
    return False


def get_build_version():
    return _VERSION


def createCsr(rows, columns, entries, offsets, indices, values, *types):
    offset_type, index_type, _, value_type = types
    assert offset_type == index_type, "cuSPARSE takes one index type"
    arrays = (
        array_at(values, value_type, entries),
        array_at(indices, index_type, entries),
        array_at(offsets, offset_type, rows + 1),
    )
    matrix = csr_array(arrays, shape=(rows, columns))
    matrix.check_format()  # where cuSPARSE would read past the arrays
    return matrix


def createDnVec(size, values, dtype):
    return array_at(values, dtype, size)


def createDnMat(rows, columns, leading, values, dtype, order):
    return matrix_at(values, dtype, rows, columns, leading)


def createSpVec(size, entries, places, values, index_type, base, dtype):
    return array_at(places, index_type, entries), array_at(values, dtype, entries)


def spMV(handle, transposed, alpha, matrix, x, beta, y, dtype, *method):
    count_launch("cusparse product")
    alpha, beta = (array_at(factor, dtype, 1)[0] for factor in (alpha, beta))
    with np.errstate(all="ignore"):
        y[...] = alpha * ((matrix.T if transposed else matrix) @ x) + beta * y


def spMM(handle, transposed, x_transposed, alpha, matrix, x, *rest):
    spMV(handle, transposed, alpha, matrix, x.T if x_transposed else x, *rest)


def sparseToDense(handle, matrix, table, *method):
    table[...] = matrix.toarray()


def gather(handle, dense, sparse):
    places, values = sparse
    values[...] = dense[places]


def _integers(address, count):
    return array_at(address, np.int32, count)


def xcsr2coo(handle, offsets, entries, n_rows, rows, base):
    lengths = np.diff(_integers(offsets, n_rows + 1))
    _integers(rows, entries)[...] = np.repeat(np.arange(n_rows), lengths)


def xcoo2csr(handle, rows, entries, n_rows, offsets, base):
    bounds = np.searchsorted(_integers(rows, entries), np.arange(n_rows + 1))
    _integers(offsets, n_rows + 1)[...] = bounds


def createIdentityPermutation(handle, entries, permutation):
    _integers(permutation, entries)[...] = np.arange(entries)


def _sort_entries(rows, columns, permutation):
    order = np.lexsort((columns, rows))
    for array in (rows, columns, permutation):
        array[...] = array[order]


def xcoosortByRow(handle, n_rows, n_columns, entries, rows, columns, permutation, work):
    _sort_entries(*(_integers(address, entries) for address in (rows, columns, permutation)))


def xcsrsort(handle, n_rows, n_columns, entries, kind, offsets, columns, permutation, work):
    rows = np.repeat(np.arange(n_rows), np.diff(_integers(offsets, n_rows + 1)))
    _sort_entries(rows, _integers(columns, entries), _integers(permutation, entries))


def csr2cscEx2(handle, n_rows, n_columns, entries, values, offsets, indices, *result):
    new_values, new_offsets, new_indices, dtype = result[:4]
    types = np.int32, np.int32, None, dtype
    matrix = createCsr(n_rows, n_columns, entries, offsets, indices, values, *types).tocsc()
    array_at(new_values, dtype, entries)[...] = matrix.data
    _integers(new_offsets, n_columns + 1)[...] = matrix.indptr
    _integers(new_indices, entries)[...] = matrix.indices
