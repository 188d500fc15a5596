"""One estimator of each kind in `gg.manifold`, and samples for them."""

from gpugraph.manifold import (
    LDA,
    LPP,
    MDS,
    MFA,
    NPE,
    PCA,
    TSNE,
    UMAP,
    GraphEmbedding,
    Isomap,
    LaplacianEigenmaps,
)
from gpugraph.manifold import LocallyLinearEmbedding as LLE
from tests.manifold.oracle import overlapping_classes

X, Y = overlapping_classes(48, (6,))


MODELS = [
    GraphEmbedding("isomap", "linear"),
    PCA(),
    PCA(form="kernel"),
    LDA(),
    LDA(form="direct"),
    MFA(),
    MFA(form="kernel"),
    MFA(form="tensor"),
    LPP(),
    NPE(),
    LaplacianEigenmaps(),
    Isomap(),
    LLE(),
    MDS(metric="manhattan"),
    TSNE(max_iter=30),
    UMAP(n_epochs=5),
]
