"""Dimensionality reduction.

These scikit-learn estimators run on the CPU or on a GPU. Except for t-SNE and UMAP, the reducers
are all cases of the graph embedding framework of Yan et al. (2007).
"""

from gpugraph.manifold.framework import GraphEmbedding
from gpugraph.manifold.named import (
    LDA,
    LPP,
    MDS,
    MFA,
    NPE,
    PCA,
    Isomap,
    LaplacianEigenmaps,
    LocallyLinearEmbedding,
)
from gpugraph.manifold.neighbour_transformer import KNeighborsTransformer
from gpugraph.manifold.quality import trustworthiness
from gpugraph.manifold.tsne import TSNE
from gpugraph.manifold.umap import UMAP

__all__ = [
    "LDA",
    "LPP",
    "MDS",
    "MFA",
    "NPE",
    "PCA",
    "TSNE",
    "UMAP",
    "GraphEmbedding",
    "Isomap",
    "KNeighborsTransformer",
    "LaplacianEigenmaps",
    "LocallyLinearEmbedding",
    "trustworthiness",
]
