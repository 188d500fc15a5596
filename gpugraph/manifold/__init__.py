"""Dimensionality reduction by graph embedding (Yan et al., 2007), as scikit-learn estimators."""

from gpugraph.manifold.framework import GraphEmbedding
from gpugraph.manifold.named import (
    LDA,
    LPP,
    MFA,
    NPE,
    PCA,
    Isomap,
    LaplacianEigenmaps,
    LocallyLinearEmbedding,
)
from gpugraph.manifold.tsne import TSNE

__all__ = [
    "LDA",
    "LPP",
    "MFA",
    "NPE",
    "PCA",
    "TSNE",
    "GraphEmbedding",
    "Isomap",
    "LaplacianEigenmaps",
    "LocallyLinearEmbedding",
]
