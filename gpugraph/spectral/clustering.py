"""Spectral clustering."""

from dataclasses import replace

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice, check_integer, warn
from gpugraph.graph import NON_NEGATIVE, Graph, algorithm
from gpugraph.kernels.components import first_members, number_roots
from gpugraph.spectral.kmeans import kmeans
from gpugraph.spectral.spectrum import LARGEST_COMPONENT, Solver, Spectrum

_KINDS = {"normalized_cut": "random_walk", "ratio_cut": "unnormalized"}


@algorithm("spectral clustering", undirected=True, weights=NON_NEGATIVE, on_workers=True)
def spectral_clustering(
    g: Graph,
    n_clusters: int,
    *,
    objective: str = "normalized_cut",
    n_init: int = 10,
    tol: float | None = None,
    max_iter: int = 10_000,
    weighted: bool = True,
    seed: int | None = 0,
    progress: bool = False,
) -> Array:
    """Partition the nodes into clusters, using the lowest eigenvectors of the Laplacian.

    The `n_clusters` lowest eigenvectors give each node a row of coordinates, and k-means groups
    these rows. This approximately minimises the normalised cut or the ratio cut.

    If the graph has exactly `n_clusters` connected components, they are the clusters. If it has
    more, every grouping of the components has a cut of 0. The `n_clusters - 1` largest components
    then get a cluster each, and the others share the last one. For two or more clusters, a warning
    says that this grouping is arbitrary.

    Parameters
    ----------
    g : Graph
        An undirected graph without negative weights. It may be split over workers.
    n_clusters : int
        The number of clusters, from 1 to the number of nodes.
    objective : {"normalized_cut", "ratio_cut"}, default="normalized_cut"
        The cut to minimise. Let `L = D - A`, where `A` is the adjacency matrix and `D` is the
        diagonal matrix of degrees. "normalized_cut" solves `L y = lambda D y`, and favours clusters
        with similar sums of degrees. "ratio_cut" solves `L y = lambda y`, and favours clusters with
        similar numbers of nodes.
    n_init : int, default=10
        The number of k-means runs from different starting centres. The best run is kept.
    tol : float, optional
        The largest allowed relative residual of an eigenpair. The default is 1e-8, or 1e-5 for a
        float32 graph. It must be at least 1e-13.
    max_iter : int, default=10000
        The largest number of steps of the eigensolver. A step multiplies the Laplacian by a block
        of vectors.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed for the eigensolver's starting vectors and for k-means. None draws a new seed.
    progress : bool, default=False
        Whether to show a progress bar on standard error. It counts the products with the Laplacian.

    Returns
    -------
    array of shape (n_nodes,)
        The cluster of each of `g.nodes`, as int32 on the graph's device. Clusters are numbered from
        0, in the order in which they first appear.

    Raises
    ------
    ValueError
        If the graph is directed, if a weight is negative, if `objective` is unknown, or if
        `n_clusters` or `tol` is out of range.
    ConvergenceError
        If the eigensolver or k-means does not converge.

    See Also
    --------
    normalized_cut, ratio_cut : Score the resulting partition.

    References
    ----------
    Shi and Malik (2000). Normalized cuts and image segmentation. IEEE Transactions on Pattern
    Analysis and Machine Intelligence.

    Hagen and Kahng (1992). New spectral methods for ratio cut partitioning and clustering. IEEE
    Transactions on Computer-Aided Design of Integrated Circuits and Systems.

    von Luxburg (2007). A tutorial on spectral clustering. Statistics and Computing.

    Examples
    --------
    >>> gg.spectral_clustering(gg.grid_graph(1, 6), 2).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    backend, xp = g.storage.backend, g.storage.xp
    k = check_integer("n_clusters", n_clusters, minimum=1)
    if k > g.n_nodes:
        raise ValueError(f"n_clusters={k:,} is above the graph's {g.n_nodes:,} nodes; lower it")
    check_choice("objective", objective, _KINDS)
    check_integer("n_init", n_init, minimum=1)
    solver = replace(Solver.checked(g, tol, max_iter, seed), progress=progress)
    spectrum = Spectrum(g, _KINDS[objective], weighted, "spectral clustering")
    if spectrum.components > k > 1:
        warn(
            f"the graph has {spectrum.components:,} components, more than the {k:,} clusters, so "
            f"the grouping is arbitrary; {LARGEST_COMPONENT}"
        )
    if spectrum.components >= k:
        by_size = xp.argsort(-spectrum.members.row_lengths(), stable=True)
        places = xp.astype(xp.minimum(xp.argsort(by_size), k - 1), xp.int32)
        return number_roots(backend, first_members(backend, xp.take(places, spectrum.labels), k))
    rows = spectrum.beyond_null(k - spectrum.components, solver).vectors
    if spectrum.components > 1:
        rows = xp.concat([spectrum.null_vectors(spectrum.components), rows], axis=1)
    return kmeans(rows, k, n_init=n_init, seed=solver.seed, device=g.device).labels
