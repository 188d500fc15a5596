"""`streamed`, which opens a graph that is larger than the device."""

from typing import Any

from gpugraph.backend import HOST, backend_named
from gpugraph.backend.files import as_path, naming
from gpugraph.graph import Graph, require
from gpugraph.graph.streamed import StreamedStorage


def streamed(source: Any, device: str = "cuda") -> Graph:
    """Use a GPU for a graph that does not fit in its memory.

    The edges stay in the host's memory or in a file. For each sparse product they pass through the
    GPU in blocks, and the next block is copied while the last one is multiplied. The vectors, and
    so the results, are on the GPU.

    This serves the functions that need only products: `pagerank`, `katz_centrality`,
    `eigenvector_centrality`, `laplacian_eigenpairs`, `spectral_clustering`, `prone` and `fastrp`.
    Degrees, components and cuts work too, and are computed on the CPU.

    Parameters
    ----------
    source : Graph, str or path-like
        A graph on the CPU, or a native file (.arrow) from `write_graph`. A file is mapped into
        memory and not copied, so it must not be changed while the graph is in use.
    device : str, default="cuda"
        The device that multiplies: "cuda" or "cuda:N", or "cpu" to use a mapped file without a GPU.

    Returns
    -------
    Graph
        The same graph. Other functions than those above raise a `TypeError` for it.

    Raises
    ------
    ValueError
        If `source` is a graph that is not on the CPU, or a file that is not a whole native file.

    Examples
    --------
    >>> g = gg.streamed(gg.grid_graph(1, 3), "cpu")  # or "cuda"
    >>> gg.pagerank(g).round(3)
    array([0.257, 0.486, 0.257])
    """
    backend = backend_named(device)
    if not isinstance(source, Graph):
        from gpugraph.io.native.file import is_native, read_native

        if not is_native(path := as_path(source).expanduser()):
            raise ValueError(
                f"{path} is not a native file; read it, and save it as .arrow with gg.write_graph"
            )
        with naming(path):
            source = read_native(path, is_mapped=True)[0]
    host = require(source, "streamed", on_workers=False)
    if host.backend is not HOST:
        raise ValueError(f"the graph is on {source.device} already; to stream it, pass g.to('cpu')")
    with backend.active():
        return Graph(StreamedStorage(host, backend))
