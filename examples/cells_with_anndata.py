"""From an AnnData object to clusters and a map: neighbours, Leiden and UMAP.

    pip install anndata
    python examples/cells_with_anndata.py [cells.h5ad] [--device cuda]

The file must have its principal components in `obsm["X_pca"]`. Without a file, the example makes
up some cells. The results go where scanpy's plots look for them, and the file is not changed.
"""

import argparse

import anndata
import numpy as np
import pandas as pd

import gpugraph as gg


def made_up_cells(n: int = 30_000, types: int = 12) -> anndata.AnnData:
    random = np.random.default_rng(0)
    kinds = random.integers(types, size=n)
    scores = random.normal(size=(n, 50)) / np.arange(1, 51) ** 0.5
    scores += random.normal(size=(types, 50))[kinds]
    obs = pd.DataFrame({"type": pd.Categorical(kinds)}, index=[f"cell{i}" for i in range(n)])
    return anndata.AnnData(obs=obs, obsm={"X_pca": scores.astype(np.float32)})


def analyse(cells: anndata.AnnData, device: str) -> None:
    # The graph stays on the device from one step to the next.
    g = gg.knn_graph(cells.obsm["X_pca"], 14, mode="fuzzy", exact=None, device=device)
    labels = gg.leiden(g)
    places = gg.manifold.UMAP().fit_transform(g)

    cells.obsp["connectivities"] = g.to("cpu").to_sparse()
    cells.obs["leiden"] = pd.Categorical(gg.to_numpy(labels)).rename_categories(str)
    cells.obsm["X_umap"] = gg.to_numpy(places)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="an .h5ad file")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    cells = anndata.read_h5ad(options.file) if options.file else made_up_cells()
    analyse(cells, options.device)
    score = gg.manifold.trustworthiness(cells.obsm["X_pca"], cells.obsm["X_umap"], sample=1000)
    print(f"{cells.n_obs:,} cells in {cells.obs['leiden'].nunique()} clusters")
    print(f"trustworthiness of the map: {score:.3f}")
