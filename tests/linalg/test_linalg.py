import numpy as np
import pytest
import scipy.sparse

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.kernels.dense import column_dots
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.scatter_add import RowSums
from gpugraph.linalg import Operator, Stopping, block_cg, gmres, lanczos, power_iteration
from tests.devices.stand_in import at_most
from tests.support import assert_close, assert_equal, on

TIGHT = Stopping(1e-11, 5000)


def operator(matrix, device, dtype="float64"):
    g = gg.Graph.from_sparse(
        scipy.sparse.csr_array(matrix), directed=True, dtype=dtype, device=device
    )
    return g.storage.adjacency().operator


def random_matrix(n, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, n)) * (rng.random((n, n)) < 0.1)


@pytest.mark.parametrize(("dtype", "atol"), [("float64", 1e-10), ("float32", 2e-3)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("columns", [(), (1,), (3,), (37,), (144,)])
def test_products_span_tiles_with_hubs_and_empty_rows(device, columns, weighted, dtype, atol):
    rng, n = np.random.default_rng(0), 12_000
    lengths = np.zeros(n, int)
    lengths[:300] = rng.integers(0, 60, 300)
    lengths[[7, 8, n - 1]] = 9000, 255, 4097
    rows = np.repeat(np.arange(n), lengths)
    cols = np.concatenate([rng.choice(n, k, replace=False) for k in lengths[lengths > 0]])
    values = rng.normal(size=len(rows)) if weighted else np.ones(len(rows))
    matrix = scipy.sparse.csr_array((values, (rows, cols)), shape=(n, n))
    x = np.asfortranarray(rng.normal(size=(n, *columns)).astype(dtype))
    product = gg.to_numpy(operator(matrix, device, dtype) @ on(device, x))
    assert product.dtype == dtype
    assert_close(product, matrix @ x, atol=atol)


@pytest.mark.parametrize("weight", [1.0, 2.0])
@pytest.mark.parametrize("special", [np.inf, np.nan])
def test_a_term_that_is_not_finite_stays_in_its_row(device, weight, special):
    lengths = np.random.default_rng(0).integers(0, 10, 400)
    offsets, n = np.cumsum([0, *lengths]), lengths.sum()
    matrix = scipy.sparse.csr_array((np.full(n, weight), np.arange(n), offsets), shape=(400, n))
    matrix.resize(n, n)
    x = np.where(np.arange(n) % 17 == 0, special, np.arange(n))
    assert_equal(operator(matrix, device) @ on(device, x), matrix @ x)


def test_operators_compose_and_transpose(device):
    a, b, rng = random_matrix(30, 1), random_matrix(30, 2), np.random.default_rng(3)
    d, x = rng.random(30), rng.random((30, 2))
    scaled = operator(a, device) @ Operator.diagonal(backend_named(device), on(device, d))
    op = (2.0 * scaled + operator(b, device).T).plus_identity()
    expected = 2 * a * d + b.T + np.eye(30)
    assert_close(op @ on(device, x), expected @ x, atol=1e-12)
    assert_close(op.T @ on(device, x[:, 0]), expected.T @ x[:, 0], atol=1e-12)


@pytest.mark.parametrize("columns", [(), (2,)])
def test_scaling_rows_leaves_the_argument_alone(device, columns):
    a, rng = random_matrix(30, 1), np.random.default_rng(3)
    d, x = rng.random(30), rng.random((30, *columns))
    op = Operator.diagonal(backend_named(device), on(device, d)) @ operator(a, device)
    given = on(device, x.copy())
    assert_close(op @ given, np.diag(d) @ a @ x, atol=1e-12)
    assert_close(op.T @ given, a.T @ np.diag(d) @ x, atol=1e-12)
    assert_equal(given, x)


@pytest.mark.parametrize("method", [lanczos, power_iteration])
def test_top_eigenpair_equals_dense(device, method):
    a = abs(random_matrix(60, 4))
    values, vectors = np.linalg.eigh(a + a.T)
    pair = method(operator(a + a.T, device), on(device, np.ones(60)), TIGHT)
    assert pair.eigenvalue == pytest.approx(values[-1], rel=1e-10)
    assert_close(abs(gg.to_numpy(pair.values)), abs(vectors[:, -1]), atol=1e-9)


def test_lanczos_restarts_through_a_tiny_gap(device):
    n = 300
    path = np.eye(n, k=1) + np.eye(n, k=-1)
    pair = lanczos(operator(path, device), on(device, np.ones(n)), TIGHT)
    assert pair.steps > 48
    assert pair.eigenvalue == pytest.approx(2 * np.cos(np.pi / (n + 1)), abs=1e-12)
    x = gg.to_numpy(pair.values)
    assert np.linalg.norm(path @ x - pair.eigenvalue * x) < 1e-10


def test_block_cg_solves_equal_zero_and_tiny_columns(device):
    a = random_matrix(50, 5)
    a = a @ a.T + np.eye(50)
    b = np.random.default_rng(6).normal(size=(50, 5))
    b[:, 1], b[:, 2], b[:, 3] = b[:, 0], 0, 1e-30 * b[:, 3]
    solution = block_cg(operator(a, device), on(device, b), TIGHT)
    assert solution.residual <= TIGHT.tol
    assert_close(solution.values, np.linalg.solve(a, b), atol=0, rtol=1e-6)


def test_block_cg_stops_at_once_on_an_indefinite_matrix(device):
    solution = block_cg(operator(np.diag([1.0, -3]), device), on(device, np.ones((2, 1))), TIGHT)
    assert (solution.steps, solution.residual) == (1, pytest.approx(1))


def test_gmres_solves_across_restarts_and_at_breakdown(device):
    a = np.eye(80) - 0.9 * np.roll(np.eye(80), 1, axis=0)
    b = np.random.default_rng(7).normal(size=80)
    solution = gmres(operator(a, device), on(device, b), TIGHT)
    assert solution.steps > 60
    assert_close(solution.values, np.linalg.solve(a, b), atol=1e-8)
    exact = gmres(operator(2 * np.eye(80), device), on(device, b), TIGHT)
    assert exact.steps == 1
    assert_close(exact.values, b / 2, atol=1e-14)


@pytest.mark.parametrize("method", [lanczos, power_iteration, block_cg, gmres])
def test_solvers_wait_once_a_step(method):
    n, steps = 20_000, 40
    matrix = scipy.sparse.diags_array([1.0, 2, 1], offsets=[-1, 0, 1], shape=(n, n))
    op = operator(matrix, "stand-in")
    start = on("stand-in", np.random.default_rng(0).random((n, 2) if method is block_cg else n))
    with at_most(waits=steps + 3, transferred=32 * steps):
        assert method(op, start, Stopping(1e-14, steps)).steps == steps


@pytest.mark.parametrize("columns", [1, 40, 128, 131])
def test_row_sums_add_runs_of_every_length(device, columns):
    """Runs of equal rows end before, at and after a warp boundary, and at the end of the input."""
    rng, backend = np.random.default_rng(8), backend_named(device)
    rows = rng.permutation(np.repeat([-1, 0, 1, 2, 4, 5, 6], [3, 1, 31, 33, 70, 5, 32]))
    table, parts = rng.integers(-4, 5, (2, 8, columns)).astype(np.float32)
    which = rng.integers(8, size=rows.size)
    factors, owns = rng.integers(-4, 5, (2, rows.size)).astype(np.float32)
    expected = np.zeros_like(table)
    terms = factors[:, None] * parts[which] + owns[:, None] * table[rows]
    np.add.at(expected, rows[rows >= 0], terms[rows >= 0])
    given = (
        table.copy(),
        np.zeros(8, bool),
        parts,
        (rows << 32) + np.arange(rows.size),
        which,
        factors,
        owns,
    )
    arrays = [on(device, each) for each in given]
    RowSums(backend, *arrays).descend(0.5)
    assert_equal(arrays[0], table - expected / 2)
    assert_equal(arrays[1], np.isin(np.arange(8), rows))


def test_column_dots(device):
    a, b = np.random.default_rng(9).normal(size=(2, 700, 35))
    dots = column_dots(backend_named(device), on(device, a), on(device, b))
    assert_close(dots, (a * b).sum(axis=0), atol=1e-11)


@pytest.mark.parametrize(("dtype", "columns"), [("float32", 70), ("float64", 33)])
def test_a_wide_block_is_multiplied_in_panels(monkeypatch, dtype, columns):
    monkeypatch.setattr("gpugraph.kernels.product._CACHE_BYTES", 0)
    g = gg.rmat(9, seed=0)
    x = np.random.default_rng(0).integers(0, 9, (512, columns)).astype(dtype)
    assert (SparseProduct(g.storage.matrix)(x) == g.to_sparse() @ x).all()
