"""Reading the file of a fitted network."""

import json
import os
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gpugraph.backend import HOST
from gpugraph.backend.files import as_path
from gpugraph.gnn.model_files import CURVES, FORMAT
from gpugraph.gnn.models import GCN, SGC, GraphSAGE
from gpugraph.gnn.scaling import Scaling

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a network that `save` or `gpugraph classify --save` wrote.

    The file holds only numbers and text, so reading it never runs code.

    Parameters
    ----------
    path : str or path-like
        The .npz file.

    Returns
    -------
    GCN, GraphSAGE or SGC
        The fitted network. It predicts on a graph on any device.

    Raises
    ------
    ValueError
        If the file is not a saved network, is damaged, or has a later format than is known.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> import tempfile
    >>> g, x = gg.grid_graph(1, 4), [[0.0], [1.0], [8.0], [9.0]]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gg.gnn.SGC().fit(g, x, {0: "low", 3: "high"}).save(f"{folder}/model.npz")
    ...     gg.gnn.load(f"{folder}/model.npz").predict(g, x).tolist()
    ['low', 'low', 'high', 'high']
    """
    path = as_path(path)
    try:
        arrays = _arrays_in(path)
        facts = json.loads(arrays["gpugraph"].tobytes())
        if facts["format"] <= FORMAT:
            return _model_of(facts, arrays)
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged, or is not a saved network: {error!r}") from None
    raise ValueError(f"{path} has the format {facts['format']}; upgrade gpugraph to read it")


def _arrays_in(path: Path) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    HOST.require_memory(size, "the network", "use a smaller one")
    with np.load(path, allow_pickle=False) as stored:
        return dict(stored)


def _model_of(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    kind = {each.__name__: each for each in (GCN, GraphSAGE, SGC)}[facts["model"]]
    model = kind(**facts["options"])
    if facts["weights_by_class"]:
        model.class_weight = dict(facts["options"]["class_weight"])
    model._layers = [
        [arrays[f"layer_{depth}_{place}"].astype(np.float32) for place in range(count)]
        for depth, count in enumerate(facts["layers"])
    ]
    model._scaling = Scaling(facts["scaling"], arrays.get("means"), arrays.get("factors"))
    model._columns, model._categories = facts["columns"], dict(facts["categories"])
    model.classes_ = np.array(facts["classes"], facts["classes_dtype"])
    model.loss_curve_, model.validation_loss_curve_ = arrays[CURVES[0]], arrays.get(CURVES[1])
    model.n_features_in_, model.n_iter_ = len(model._layers[0][0]), len(model.loss_curve_)
    _check_shapes(model)
    return model


def _check_shapes(model: Any) -> None:
    """Kernels trust the shapes, so a file that was put together wrongly must not get to them."""
    model._check_options()
    widths = [model.n_features_in_, *model._hidden_widths(), len(model.classes_)]
    wanted = [[*[(a, b)] * model._BRANCHES, (b,)] for a, b in pairwise(widths)]
    vectors = (each for each in (model._scaling.means, model._scaling.factors) if each is not None)
    if [[table.shape for table in layer] for layer in model._layers] != wanted or any(
        vector.shape != (widths[0],) for vector in vectors
    ):
        raise ValueError("its weights do not have the shapes that its options call for")
