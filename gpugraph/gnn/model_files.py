"""Files of fitted networks: NumPy's .npz with plain arrays, and the rest as JSON in one of them."""

import json
import os
from typing import Any

import numpy as np

from gpugraph.backend.files import as_path, open_output, output_format

FORMAT, SUFFIX = 1, ".npz"
CURVES = "loss_curve_", "validation_loss_curve_"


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
    arrays = {name: getattr(model, name) for name in CURVES}
    arrays |= {"means": model._scaling.means, "factors": model._scaling.factors}
    for depth, layer in enumerate(model._layers):
        arrays |= {f"layer_{depth}_{place}": table for place, table in enumerate(layer)}
    text = json.dumps(facts, default=lambda value: np.asarray(value).tolist())
    arrays["gpugraph"] = np.frombuffer(text.encode(), np.uint8)
    with open_output(path) as stream:
        np.savez(stream, **{name: each for name, each in arrays.items() if each is not None})
