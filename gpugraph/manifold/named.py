"""The methods that have their own names. Each one is `GraphEmbedding` with a fixed recipe."""

from dataclasses import dataclass

from gpugraph.manifold.framework import REG, InAnyForm, Regularised, Solved


@dataclass(eq=False, repr=False, kw_only=True)
class PCA(InAnyForm):
    """Principal component analysis, in its linear, kernel and tensor forms.

    PCA finds the orthogonal directions in which the samples vary most. It maximises `w^T X^T X w`
    subject to `w^T w = 1`, where `X` holds the centred samples. The kernel form is kernel PCA. On
    images, the tensor form with `n_components=(None, k)` is 2DPCA.

    Parameters
    ----------
    n_components : int, float or tuple, optional
        The number of output dimensions. A float such as 0.95 keeps enough of them to explain that
        share of the variance. By default all directions with any variance are kept. In the tensor
        form, pass one number for all modes, or a tuple with an entry for each mode, in which None
        leaves a mode unreduced. There, each mode keeps up to 8 components by default.
    form : {"linear", "kernel", "tensor"}, default="linear"
        The family of maps. "linear" projects the flattened samples, "kernel" projects them in the
        feature space of a kernel, and "tensor" projects each mode of a sample, such as the rows and
        the columns of an image, with its own matrix.
    kernel : str or callable, default="gaussian"
        The kernel of the kernel form. The other forms accept only the default.

        - "gaussian" or "rbf" is `exp(-gamma |x - z|^2)`.
        - "polynomial" or "poly" is `(gamma x.z + coef0)^degree`.
        - "linear" is `x.z`.
        - "precomputed" means that `X` already holds the kernel values, with one column for each
          fitted sample.
        - A function takes two tables of samples and returns their kernel matrix.
    gamma : float, optional
        The positive factor in the Gaussian or polynomial kernel. For the Gaussian kernel, the
        default is `1 / (2 m^2)`, where `m` is the median distance between samples. For the
        polynomial kernel, it is `1 / n_features`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1.0
        The constant term of the polynomial kernel.
    n_landmarks : int, optional
        In the kernel form, approximate the kernel through this many random samples, so that memory
        grows only linearly with the number of samples. By default the kernel is exact.
    tol : float, optional
        The tensor form stops when a round changes the eigenvalues by at most this share of the
        largest. The default is 1e-4.
    max_iter : int, optional
        The largest number of rounds in the tensor form. The default is 200. If you set it, a fit
        that has not converged gives a warning instead of an error.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks. None draws a new seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Accepted for consistency with the other estimators. This one shows no progress bar.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,), or list
        The sum of squares of each column, which is its variance times the number of samples. In the
        tensor form, this is a list with one array for each mode.
    explained_variance_ratio_ : array of shape (n_components,)
        The share of the total variance in each column.
    components_ : array of shape (n_components, n_features), list or None
        In the linear form, the embedding of flattened samples is `(X - mean_) @ components_.T`. In
        the tensor form, this is a list with one such matrix for each mode, or None for an unreduced
        mode. In the kernel form, it is None.
    mean_ : array or None
        The mean of the fitted samples, which is flattened in the linear form. In the kernel form,
        it is None.
    n_components_ : int
        The number of columns of the embedding.
    n_iter_ : int
        The number of rounds that the tensor form took. It is 1 in the other forms.

    References
    ----------
    Pearson (1901). On lines and planes of closest fit to systems of points in space. Philosophical
    Magazine.

    Schölkopf, Smola and Müller (1998). Nonlinear component analysis as a kernel eigenvalue problem.
    Neural Computation.

    Yang, Zhang, Frangi and Yang (2004). Two-dimensional PCA: a new approach to appearance-based
    face representation and recognition. IEEE Transactions on Pattern Analysis and Machine
    Intelligence.

    Examples
    --------
    >>> gg.manifold.PCA(1).fit_transform([[0, 0], [3, 4], [9, 12]]).ravel().round(6)
    array([-6.666667, -1.666667,  8.333333])
    """

    recipe = "pca"


@dataclass(eq=False, repr=False, kw_only=True)
class LDA(Regularised):
    """Fisher's linear discriminant analysis, with its kernel and tensor forms.

    LDA finds the directions that minimise the variance within classes, relative to the total
    variance. It needs the class of each sample as `y`. The kernel form is known as KDA, and the
    tensor form as 2DLDA or DATER.

    In the linear and kernel forms, each output is scaled so that its variance within classes,
    with any ridge included, is 1.

    The tensor form gives the best direction of each mode a length of 1, once the features are
    divided by their ranges. The others count for less, the less they separate the classes.

    Parameters
    ----------
    n_components : int or tuple, optional
        The number of output dimensions. The default is one fewer than the number of classes, which
        is also the most that LDA can give to flattened samples. In the tensor form, pass one number
        for all modes, or a tuple with an entry for each mode, in which None leaves a mode
        unreduced. There, each mode keeps
        by default the directions that separate the classes better than its mean direction does.
    form : {"linear", "kernel", "tensor", "direct"}, default="linear"
        The family of maps. "linear" projects the flattened samples, "kernel" projects them in the
        feature space of a kernel, and "tensor" projects each mode of a sample, such as the rows and
        the columns of an image, with its own matrix. "direct" fits no map, and puts all samples of
        a class at the same point.
    kernel : str or callable, default="gaussian"
        The kernel of the kernel form. The other forms accept only the default.

        - "gaussian" or "rbf" is `exp(-gamma |x - z|^2)`.
        - "polynomial" or "poly" is `(gamma x.z + coef0)^degree`.
        - "linear" is `x.z`.
        - "precomputed" means that `X` already holds the kernel values, with one column for each
          fitted sample.
        - A function takes two tables of samples and returns their kernel matrix.
    gamma : float, optional
        The positive factor in the Gaussian or polynomial kernel. For the Gaussian kernel, the
        default is `1 / (2 m^2)`, where `m` is the median distance between samples. For the
        polynomial kernel, it is `1 / n_features`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1.0
        The constant term of the polynomial kernel.
    n_landmarks : int, optional
        In the kernel form, approximate the kernel through this many random samples, so that memory
        grows only linearly with the number of samples. By default the kernel is exact.
    pca : int or float, optional
        Before projecting, keep only this many principal components, or with a float, enough of them
        to explain this share of the variance. By default all directions with any variance are kept.
        The graphs are still built from the unreduced samples. The direct form does not accept this
        option.
    regularization : float, optional
        The ridge that is added to the diagonal of the within-class scatter matrix, as a share of
        that matrix's mean eigenvalue. The linear and tensor forms first divide each feature by its
        range, so the ridge does not depend on units. The default is 0 with at least four samples
        per dimension, and rises to 0.3 at one sample per dimension. The tensor form's default
        follows the median eigenvalue instead of the mean. The direct form ignores it.
    tol : float, optional
        The tolerance of the tensor and direct forms. The tensor form stops when a round changes the
        eigenvalues by at most this share of the largest, or 1e-4 if you set only `max_iter`. For
        the eigensolver of the direct form, the default is 1e-8.
    max_iter : int, optional
        The largest number of rounds in the tensor form (200 by default), or of eigensolver steps in
        the direct form (10,000 by default). If you set it, a tensor form that has not converged
        gives a warning instead of an error. If you set neither this nor `tol`, the tensor form
        takes three rounds, since more do not classify better.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks and for the start vectors of the eigensolver. None draws a new
        seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Accepted for consistency with the other estimators. This one shows no progress bar.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,), or list
        For each column, the variance within classes, with any ridge included, divided by the total
        variance. In the tensor form, this is a list with one array for each mode.
    components_ : array of shape (n_components, n_features), list or None
        In the linear form, the embedding of flattened samples is `(X - mean_) @ components_.T`. In
        the tensor form, this is a list with one such matrix for each mode, or None for an unreduced
        mode. In the direct and kernel forms, it is None.
    mean_ : array or None
        The mean of the fitted samples, which is flattened in the linear form. In the direct and
        kernel forms, it is None.
    n_components_ : int
        The number of columns of the embedding.
    n_iter_ : int
        The number of rounds that the tensor form took. It is 1 in the other forms.

    References
    ----------
    Fisher (1936). The use of multiple measurements in taxonomic problems. Annals of Eugenics.

    Yan, Xu, Zhang, Zhang, Yang and Lin (2007). Graph embedding and extensions: a general framework
    for dimensionality reduction. IEEE Transactions on Pattern Analysis and Machine Intelligence.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 5], [1, 1], [1, 4]], ["cat", "cat", "dog", "dog"]
    >>> gg.manifold.LDA().fit(X, y).transform([[0, 9], [1, 9]]).round(2)
    array([[ 5.42],
           [-5.42]])
    """

    recipe = "lda"


@dataclass(eq=False, repr=False, kw_only=True)
class MFA(Regularised):
    """Marginal Fisher analysis, which separates classes where they come closest.

    MFA minimises `y^T L y / y^T B y` for each column `y` of the embedding. `L` is the Laplacian of
    the intrinsic graph, which joins each sample to its nearest neighbours in its own class. `B` is
    the Laplacian of the penalty graph, which joins the closest pairs between each class and the
    other classes. Unlike LDA, MFA assumes nothing about the shape of the classes, and it can give
    more outputs than there are classes. It needs the class of each sample in `fit`.

    In the linear and kernel forms, each column is scaled so that `y^T L y`, with any ridge
    included, is the number of samples.

    The tensor form gives the best direction of each mode a length of 1, once the features are
    divided by their ranges. The others count for less, the less they separate the classes.

    Parameters
    ----------
    n_components : int or tuple, optional
        The number of output dimensions. The default is one fewer than the number of classes, but at
        least 2. In the tensor form, pass one number for all modes, or a tuple with an entry for
        each mode, in which None leaves a mode unreduced. There, each mode keeps
        by default the directions that separate the classes better than its mean direction does.
    n_neighbors : int, optional
        The number of nearest neighbours in its own class to which each sample is joined. The
        default is 5. In a class that is too small for this, all samples are joined.
    metric : str, default="euclidean"
        The distance by which neighbours are chosen: "euclidean", "manhattan", "cosine" or
        "correlation", as `gg.nearest_neighbors` defines them.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    n_pairs : int, optional
        The number of closest pairs between each class and the other classes. The default is
        `n_neighbors` times the mean size of a class, but at least 100. The tensor form raises that
        floor to 60 for each sample of a class, up to 300.
    form : {"linear", "kernel", "tensor", "direct"}, default="linear"
        The family of maps. "linear" projects the flattened samples, "kernel" projects them in the
        feature space of a kernel, and "tensor" projects each mode of a sample, such as the rows and
        the columns of an image, with its own matrix. "direct" fits no map, and chooses the
        coordinates of the samples freely.
    kernel : str or callable, default="gaussian"
        The kernel of the kernel form. The other forms accept only the default.

        - "gaussian" or "rbf" is `exp(-gamma |x - z|^2)`.
        - "polynomial" or "poly" is `(gamma x.z + coef0)^degree`.
        - "linear" is `x.z`.
        - "precomputed" means that `X` already holds the kernel values, with one column for each
          fitted sample.
        - A function takes two tables of samples and returns their kernel matrix.
    gamma : float, optional
        The positive factor in the Gaussian or polynomial kernel. For the Gaussian kernel, the
        default is `1 / (2 m^2)`, where `m` is the median distance between samples. For the
        polynomial kernel, it is `1 / n_features`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1.0
        The constant term of the polynomial kernel.
    n_landmarks : int, optional
        In the kernel form, approximate the kernel through this many random samples, so that memory
        grows only linearly with the number of samples. By default the kernel is exact.
    pca : int or float, optional
        Before projecting, keep only this many principal components, or with a float, enough of them
        to explain this share of the variance. By default all directions with any variance are kept.
        The graphs are still built from the unreduced samples. The direct form does not accept this
        option.
    regularization : float, optional
        The ridge that is added to the diagonal of the projected `L`, as a share of that matrix's
        mean eigenvalue. The linear and tensor forms first divide each feature by its range, so the
        ridge does not depend on units. The default is 0 with at least four samples per dimension,
        and rises to 0.3 at one sample per dimension. The tensor form's default follows the median
        eigenvalue instead of the mean. In the direct form, the default is 0.3.
    tol : float, optional
        The tolerance of the tensor and direct forms. The tensor form stops when a round changes the
        eigenvalues by at most this share of the largest, or 1e-4 if you set only `max_iter`. For
        the eigensolver of the direct form, the default is 1e-8.
    max_iter : int, optional
        The largest number of rounds in the tensor form (200 by default), or of eigensolver steps in
        the direct form (10,000 by default). If you set it, a tensor form that has not converged
        gives a warning instead of an error. If you set neither this nor `tol`, the tensor form
        takes three rounds, since more do not classify better.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks, the approximate search and the eigensolver. None draws a new
        seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Accepted for consistency with the other estimators. This one shows no progress bar.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,), or list
        The ratio `y^T L y / y^T B y` of each column, with any ridge included. In the tensor form,
        this is a list with one array for each mode.
    components_ : array of shape (n_components, n_features), list or None
        In the linear form, the embedding of flattened samples is `(X - mean_) @ components_.T`. In
        the tensor form, this is a list with one such matrix for each mode, or None for an unreduced
        mode. In the direct and kernel forms, it is None.
    mean_ : array or None
        The mean of the fitted samples, which is flattened in the linear form. In the direct and
        kernel forms, it is None.
    n_components_ : int
        The number of columns of the embedding.
    n_iter_ : int
        The number of rounds that the tensor form took. It is 1 in the other forms.

    References
    ----------
    Yan, Xu, Zhang, Zhang, Yang and Lin (2007). Graph embedding and extensions: a general framework
    for dimensionality reduction. IEEE Transactions on Pattern Analysis and Machine Intelligence.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 5], [1, 1], [1, 4]], ["cat", "cat", "dog", "dog"]
    >>> gg.manifold.MFA(1).fit_transform(X, y).round(2).ravel()
    array([ 3.83,  3.83, -3.83, -3.83])
    """

    recipe = "mfa"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    n_pairs: int | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class LPP(Regularised):
    """Locality preserving projections, the linear form of Laplacian eigenmaps.

    LPP finds a projection that keeps neighbouring samples close together. It takes the lowest
    solutions of `X^T L X w = lambda X^T D X w`, where `X` holds the centred samples. `L` is the
    Laplacian of the neighbour graph, and `D` is the diagonal matrix of its degrees.

    Parameters
    ----------
    n_components : int or tuple, optional
        The number of output dimensions. The default is 2. In the tensor form, pass one number for
        all modes, or a tuple with an entry for each mode, in which None leaves a mode unreduced.
        There, each mode keeps up to 8 components by default.
    n_neighbors : int, optional
        The number of nearest neighbours to which each sample is joined. Two samples are joined if
        either is a neighbour of the other. The default is 10, or all other samples if there are
        fewer.
    metric : str, default="euclidean"
        The distance by which neighbours are chosen: "euclidean", "manhattan", "cosine" or
        "correlation", as `gg.nearest_neighbors` defines them.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    affinity : {"binary", "heat"}, default="binary"
        The edge weights of the neighbour graph. "binary" gives every edge the weight 1. "heat"
        gives an edge of length `d` the weight `exp(-d^2 / (2 heat_width^2))`, but at least 1e-8.
    heat_width : float, optional
        The width of the heat kernel. By default it is the median distance between neighbours.
    form : {"linear", "kernel", "tensor", "direct"}, default="linear"
        The family of maps. "linear" projects the flattened samples, "kernel" projects them in the
        feature space of a kernel, and "tensor" projects each mode of a sample, such as the rows and
        the columns of an image, with its own matrix. "direct" is the same as `LaplacianEigenmaps`.
    kernel : str or callable, default="gaussian"
        The kernel of the kernel form. The other forms accept only the default.

        - "gaussian" or "rbf" is `exp(-gamma |x - z|^2)`.
        - "polynomial" or "poly" is `(gamma x.z + coef0)^degree`.
        - "linear" is `x.z`.
        - "precomputed" means that `X` already holds the kernel values, with one column for each
          fitted sample.
        - A function takes two tables of samples and returns their kernel matrix.
    gamma : float, optional
        The positive factor in the Gaussian or polynomial kernel. For the Gaussian kernel, the
        default is `1 / (2 m^2)`, where `m` is the median distance between samples. For the
        polynomial kernel, it is `1 / n_features`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1.0
        The constant term of the polynomial kernel.
    n_landmarks : int, optional
        In the kernel form, approximate the kernel through this many random samples, so that memory
        grows only linearly with the number of samples. By default the kernel is exact.
    pca : int or float, optional
        Before projecting, keep only this many principal components, or with a float, enough of them
        to explain this share of the variance. By default all directions with any variance are kept.
        The graphs are still built from the unreduced samples. The direct form does not accept this
        option.
    regularization : float, optional
        The ridge that is added to the diagonal of `X^T L X`, as a share of that matrix's mean
        eigenvalue. The linear and tensor forms first divide each feature by its range, so the ridge
        does not depend on units. The default is 0 with at least four samples per dimension, and
        rises to 0.3 at one sample per dimension. The direct form ignores it.
    tol : float, optional
        The tolerance of the tensor and direct forms. The tensor form stops when a round changes the
        eigenvalues by at most this share of the largest, which is 1e-4 by default. For the
        eigensolver of the direct form, the default is 1e-8.
    max_iter : int, optional
        The largest number of rounds in the tensor form (200 by default), or of eigensolver steps in
        the direct form (10,000 by default). If you set it, a tensor form that has not converged
        gives a warning instead of an error.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks, the approximate search and the eigensolver. None draws a new
        seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show a progress bar during the search for neighbours.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,), or list
        The eigenvalue of each column, with any ridge included. In the tensor form, this is a list
        with one array for each mode.
    components_ : array of shape (n_components, n_features), list or None
        In the linear form, the embedding of flattened samples is `(X - mean_) @ components_.T`. In
        the tensor form, this is a list with one such matrix for each mode, or None for an unreduced
        mode. In the direct and kernel forms, it is None.
    mean_ : array or None
        The mean of the fitted samples, which is flattened in the linear form. In the direct and
        kernel forms, it is None.
    n_components_ : int
        The number of columns of the embedding.
    n_iter_ : int
        The number of rounds that the tensor form took. It is 1 in the other forms.

    References
    ----------
    He and Niyogi (2003). Locality preserving projections. Advances in Neural Information Processing
    Systems.

    Examples
    --------
    >>> rails = [[x, y] for y in (0, 3) for x in range(6)]
    >>> abs(gg.manifold.LPP(1, n_neighbors=2).fit(rails).components_).round(3)
    array([[0.   , 0.126]])
    """

    recipe = "eigenmaps"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    affinity: str = "binary"
    heat_width: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class NPE(Regularised):
    """Neighbourhood preserving embedding, the linear form of locally linear embedding.

    Each sample is first written as a weighted mean of its nearest neighbours, and the weights form
    the matrix `M`. NPE then finds the projection under which those weights still fit best. It
    minimises `|(I - M) X w|^2` subject to `|X w| = 1`, where `X` holds the centred samples.

    Parameters
    ----------
    n_components : int or tuple, optional
        The number of output dimensions. The default is 2. In the tensor form, pass one number for
        all modes, or a tuple with an entry for each mode, in which None leaves a mode unreduced.
        There, each mode keeps up to 8 components by default.
    n_neighbors : int, optional
        The number of nearest neighbours from which each sample is reconstructed. The default is 10,
        or all other samples if there are fewer.
    metric : str, default="euclidean"
        The distance by which neighbours are chosen: "euclidean", "manhattan", "cosine" or
        "correlation", as `gg.nearest_neighbors` defines them.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    reg : float, default=0.001
        The ridge on the weights that reconstruct a sample from its neighbours, as a share of the
        sum of their squared distances from it.
    form : {"linear", "kernel", "tensor", "direct"}, default="linear"
        The family of maps. "linear" projects the flattened samples, "kernel" projects them in the
        feature space of a kernel, and "tensor" projects each mode of a sample, such as the rows and
        the columns of an image, with its own matrix. "direct" is the same as
        `LocallyLinearEmbedding`.
    kernel : str or callable, default="gaussian"
        The kernel of the kernel form. The other forms accept only the default.

        - "gaussian" or "rbf" is `exp(-gamma |x - z|^2)`.
        - "polynomial" or "poly" is `(gamma x.z + coef0)^degree`.
        - "linear" is `x.z`.
        - "precomputed" means that `X` already holds the kernel values, with one column for each
          fitted sample.
        - A function takes two tables of samples and returns their kernel matrix.
    gamma : float, optional
        The positive factor in the Gaussian or polynomial kernel. For the Gaussian kernel, the
        default is `1 / (2 m^2)`, where `m` is the median distance between samples. For the
        polynomial kernel, it is `1 / n_features`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1.0
        The constant term of the polynomial kernel.
    n_landmarks : int, optional
        In the kernel form, approximate the kernel through this many random samples, so that memory
        grows only linearly with the number of samples. By default the kernel is exact.
    pca : int or float, optional
        Before projecting, keep only this many principal components, or with a float, enough of them
        to explain this share of the variance. By default all directions with any variance are kept.
        The graphs are still built from the unreduced samples. The direct form does not accept this
        option.
    regularization : float, optional
        The ridge that is added to the diagonal of `X^T (I - M)^T (I - M) X`, as a share of that
        matrix's mean eigenvalue. The linear and tensor forms first divide each feature by its
        range, so the ridge does not depend on units. The default is 0 with at least four samples
        per dimension, and rises to 0.3 at one sample per dimension. The direct form ignores it.
    tol : float, optional
        The tolerance of the tensor and direct forms. The tensor form stops when a round changes the
        eigenvalues by at most this share of the largest, which is 1e-4 by default. For the
        eigensolver of the direct form, the default is 1e-8.
    max_iter : int, optional
        The largest number of rounds in the tensor form (200 by default), or of eigensolver steps in
        the direct form (10,000 by default). If you set it, a tensor form that has not converged
        gives a warning instead of an error.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks, the approximate search and the eigensolver. None draws a new
        seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show a progress bar during the search for neighbours.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,), or list
        The reconstruction error of each column, with any ridge included. In the tensor form, this
        is a list with one array for each mode.
    components_ : array of shape (n_components, n_features), list or None
        In the linear form, the embedding of flattened samples is `(X - mean_) @ components_.T`. In
        the tensor form, this is a list with one such matrix for each mode, or None for an unreduced
        mode. In the direct and kernel forms, it is None.
    mean_ : array or None
        The mean of the fitted samples, which is flattened in the linear form. In the direct and
        kernel forms, it is None.
    n_components_ : int
        The number of columns of the embedding.
    n_iter_ : int
        The number of rounds that the tensor form took. It is 1 in the other forms.

    References
    ----------
    He, Cai, Yan and Zhang (2005). Neighborhood preserving embedding. IEEE International Conference
    on Computer Vision.

    Examples
    --------
    >>> rails = [[x, y] for y in (0, 3) for x in range(6)]
    >>> abs(gg.manifold.NPE(1, n_neighbors=2).fit(rails).components_).round(3)
    array([[0.   , 0.192]])
    """

    recipe = "lle"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    reg: float = REG


@dataclass(eq=False, repr=False, kw_only=True)
class LaplacianEigenmaps(Solved):
    """Laplacian eigenmaps, an embedding that keeps neighbouring samples close together.

    The columns of the embedding are the lowest solutions of `L y = lambda D y`, apart from the
    constant one. `L` is the Laplacian of the neighbour graph, and `D` is the diagonal matrix of its
    degrees. Each column satisfies `y^T D y = 1`.

    If the neighbour graph is disconnected, a warning says so, and the first columns only tell its
    components apart. `transform` writes a new sample as a weighted mean of its neighbours, and
    returns the same mean of their positions.

    Parameters
    ----------
    n_components : int, optional
        The number of output dimensions, which must be below the number of samples. The default is
        2.
    n_neighbors : int, optional
        The number of nearest neighbours to which each sample is joined. Two samples are joined if
        either is a neighbour of the other. The default is 10, or all other samples if there are
        fewer.
    metric : str, default="euclidean"
        The distance by which neighbours are chosen: "euclidean", "manhattan", "cosine" or
        "correlation", as `gg.nearest_neighbors` defines them.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    affinity : {"binary", "heat"}, default="binary"
        The edge weights of the neighbour graph. "binary" gives every edge the weight 1. "heat"
        gives an edge of length `d` the weight `exp(-d^2 / (2 heat_width^2))`, but at least 1e-8.
    heat_width : float, optional
        The width of the heat kernel. By default it is the median distance between neighbours.
    tol : float, optional
        The tolerance of the iterative eigensolver. The default is 1e-8. Small problems are solved
        densely and do not use it.
    max_iter : int, optional
        The largest number of eigensolver steps. The default is 10,000.
    random_state : int, RandomState or None, default=0
        The seed for the approximate search and the eigensolver. None draws a new seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show a progress bar during the search for neighbours.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,)
        The eigenvalue of each column, in ascending order.
    n_components_ : int
        The number of columns of the embedding.

    References
    ----------
    Belkin and Niyogi (2003). Laplacian eigenmaps for dimensionality reduction and data
    representation. Neural Computation.

    Examples
    --------
    >>> model = gg.manifold.LaplacianEigenmaps(1, n_neighbors=1)
    >>> model.fit_transform([[0], [1], [3], [6]]).round(3).ravel()
    array([ 0.577,  0.289, -0.289, -0.577])
    """

    recipe, form = "eigenmaps", "direct"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    affinity: str = "binary"
    heat_width: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Isomap(Solved):
    """ISOMAP, an embedding that preserves the distances along the neighbour graph.

    ISOMAP applies classical multidimensional scaling to the matrix `G` of shortest-path distances
    in the neighbour graph. The columns of the embedding are the top eigenvectors of `-1/2 H G^2 H`,
    multiplied by the square roots of their eigenvalues. Here `G` is squared entry by entry, and `H`
    is the centring matrix.

    If the neighbour graph is disconnected, its components are joined at their closest samples, with
    a warning. `transform` embeds a new sample from its shortest-path distances, which it measures
    through the sample's neighbours.

    Parameters
    ----------
    n_components : int, optional
        The number of output dimensions, which must be below the number of samples. The default is
        2.
    n_neighbors : int, optional
        The number of nearest neighbours to which each sample is joined. Two samples are joined if
        either is a neighbour of the other. The default is 10, or all other samples if there are
        fewer.
    metric : str, default="euclidean"
        The distance by which neighbours are chosen: "euclidean", "manhattan", "cosine" or
        "correlation", as `gg.nearest_neighbors` defines them. With "precomputed", each row of `X`
        holds a sample's distances to all fitted samples. A sparse matrix needs to store only those
        to its neighbours.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    n_landmarks : int, optional
        Measure the distances from only this many random samples, such as 256, so that memory grows
        only linearly with the number of samples. It must be above `n_components`. By default all
        distances are measured, which takes `8 n^2` bytes for `n` samples.
    tol : float, optional
        The tolerance of the iterative eigensolver. The default is 1e-8. Small problems are solved
        densely and do not use it.
    max_iter : int, optional
        The largest number of eigensolver steps. The default is 10,000.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks, the approximate search and the eigensolver. None draws a new
        seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show progress bars during the searches for neighbours and shortest paths.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,)
        The eigenvalue of each column, in descending order.
    n_components_ : int
        The number of columns of the embedding.

    References
    ----------
    Tenenbaum, de Silva and Langford (2000). A global geometric framework for nonlinear
    dimensionality reduction. Science.

    de Silva and Tenenbaum (2004). Sparse multidimensional scaling using landmark points. Stanford
    University technical report.

    Examples
    --------
    >>> corner = [[0, 2], [0, 0], [3, 0]]
    >>> gg.manifold.Isomap(1, n_neighbors=1).fit_transform(corner).round(3).ravel()
    array([-2.333, -0.333,  2.667])
    """

    recipe, form = "isomap", "direct"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    n_landmarks: int | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class MDS(Solved):
    """Classical multidimensional scaling, an embedding that preserves the distances of all pairs.

    The columns of the embedding are the top eigenvectors of `-1/2 H G^2 H`, multiplied by the
    square roots of their eigenvalues. Here `G` holds the distances and is squared entry by entry,
    and `H` is the centring matrix. With Euclidean distances the result is that of PCA. It matches
    scikit-learn's `ClassicalMDS`, whereas its `MDS` minimises the stress by iteration.

    Parameters
    ----------
    n_components : int, optional
        The number of output dimensions, which must be below the number of samples. The default is
        2.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "cosine" or "correlation", as `gg.nearest_neighbors` defines them.
        With "precomputed", each row of `X` holds a sample's distances to all fitted samples.
    n_landmarks : int, optional
        Measure the distances from only this many random samples, such as 256, so that time and
        memory grow only linearly with the number of samples. It must be above `n_components`. By
        default all distances are measured.
    tol : float, optional
        The tolerance of the iterative eigensolver. The default is 1e-8. Small problems are solved
        densely and do not use it.
    max_iter : int, optional
        The largest number of eigensolver steps. The default is 10,000.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks and the eigensolver. None draws a new seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show a progress bar while the distances are measured.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,)
        The eigenvalue of each column, in descending order.
    n_components_ : int
        The number of columns of the embedding.

    References
    ----------
    Torgerson (1952). Multidimensional scaling: I. Theory and method. Psychometrika.

    Examples
    --------
    >>> miles = [[0, 3, 9], [3, 0, 6], [9, 6, 0]]
    >>> gg.manifold.MDS(1, metric="precomputed").fit_transform(miles).round(3).ravel()
    array([-4., -1.,  5.])
    """

    recipe, form = "mds", "direct"
    metric: str = "euclidean"
    n_landmarks: int | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class LocallyLinearEmbedding(Solved):
    """Locally linear embedding (LLE), which preserves how neighbours reconstruct each sample.

    Each sample is first written as a weighted mean of its nearest neighbours, and the weights form
    the matrix `M`. The columns of the embedding are the orthonormal vectors `y` that minimise
    `|(I - M) y|^2`, apart from the constant one.

    If the neighbour graph is disconnected, a warning says so, and the first columns only tell its
    components apart. `transform` writes a new sample as a weighted mean of its neighbours, and
    returns the same mean of their positions. The eigenvalues are often too tiny for an iteration
    alone. The solver then factorises a sparse matrix, which it does on the CPU even if the samples
    are on a GPU.

    Parameters
    ----------
    n_components : int, optional
        The number of output dimensions, which must be below the number of samples. The default is
        2.
    n_neighbors : int, optional
        The number of nearest neighbours from which each sample is reconstructed. The default is 10,
        or all other samples if there are fewer.
    metric : str, default="euclidean"
        The distance by which neighbours are chosen: "euclidean", "manhattan", "cosine" or
        "correlation", as `gg.nearest_neighbors` defines them.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    reg : float, default=0.001
        The ridge on the weights that reconstruct a sample from its neighbours, as a share of the
        sum of their squared distances from it.
    tol : float, optional
        The tolerance of the iterative eigensolver. The default is 1e-8. Small problems are solved
        densely and do not use it.
    max_iter : int, optional
        The largest number of eigensolver steps. The default is 10,000.
    random_state : int, RandomState or None, default=0
        The seed for the approximate search and the eigensolver. None draws a new seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show a progress bar during the search for neighbours.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,)
        The reconstruction error `|(I - M) y|^2` of each column, in ascending order.
    n_components_ : int
        The number of columns of the embedding.

    References
    ----------
    Roweis and Saul (2000). Nonlinear dimensionality reduction by locally linear embedding. Science.

    Examples
    --------
    >>> model = gg.manifold.LocallyLinearEmbedding(1, n_neighbors=2)
    >>> model.fit_transform([[0], [1], [2], [3]]).round(2).ravel()
    array([ 0.67,  0.23, -0.23, -0.67])
    """

    recipe, form = "lle", "direct"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    reg: float = REG
