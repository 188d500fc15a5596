"""Files of fitted networks: NumPy's .npz with plain arrays, and the rest as JSON in one of them."""

import json
import os
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gpugraph.backend import HOST
from gpugraph.backend.files import as_path, open_output, output_format
from gpugraph.gnn.scaling import Scaling

FORMAT, SUFFIX = 1, ".npz"
_CURVES = "loss_curve_", "validation_loss_curve_"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    output_format(path := as_path(path), [SUFFIX])
    options = model.get_params()
    if is_mapping := hasattr(weights := options["class_weight"], "items"):
        options["class_weight"] = list(weights.items())  # JSON's keys could only be text
    facts = {
        "format": FORMAT,
        "model": type(model).__name__,
        "options": options,
        "weights_by_class": is_mapping,
        "classes": model.classes_.tolist(),
        "classes_dtype": model.classes_.dtype.str,
        "columns": model._columns,
        "categories": list((model._categories or {}).items()),
        "scaling": model._scaling.kind,
        "layers": [len(layer) for layer in model._layers],
    }
    arrays = {name: getattr(model, name) for name in _CURVES}
    arrays |= {"means": model._scaling.means, "factors": model._scaling.factors}
    for depth, layer in enumerate(model._layers):
        arrays |= {f"layer_{depth}_{place}": table for place, table in enumerate(layer)}
    text = json.dumps(facts, default=lambda value: np.asarray(value).tolist())
    arrays["gpugraph"] = np.frombuffer(text.encode(), np.uint8)
    with open_output(path) as stream:
        np.savez(stream, **{name: each for name, each in arrays.items() if each is not None})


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
    from gpugraph.gnn.models import GCN, SGC, GraphSAGE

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
    model.loss_curve_, model.validation_loss_curve_ = arrays[_CURVES[0]], arrays.get(_CURVES[1])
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
