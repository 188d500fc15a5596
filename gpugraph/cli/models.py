"""Flags as the parameters of a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any


def with_flags(model: Any, option: str, choice: str, names: Mapping[str, str], **flags: Any) -> Any:
    """Sets the flags that were given. `names` has the parameters that are called otherwise."""
    for flag, value in flags.items():
        name = names.get(flag, flag)
        if value is not None and name not in model.get_params():
            raise ValueError(
                f"{choice} has no --{flag.replace('_', '-')}; drop it, or change {option}"
            )
        if value is not None:
            model.set_params(**{name: value})
    return model
