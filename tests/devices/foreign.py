"""GPU arrays of other libraries, each with the protocols of the real one and no more."""

from functools import cached_property
from types import ModuleType

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.support import on


class DlpackOnly:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class InterfaceOnly:
    """As an array of Numba or RMM, less even its shape."""

    def __init__(self, array):
        self._owner, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class _Cudf:
    """pandas' interface, with the differences of cuDF 26.10: nothing leaves the GPU unasked."""

    _LACKED = ("__arrow_c_stream__", "__array_interface__", "__array_struct__", "__dlpack__")

    def __init__(self, data, device="cuda", **options):
        self._device = device
        self._pandas = data if isinstance(data, self._PANDAS) else self._PANDAS(data, **options)

    def _wrapped(self, value):
        kind = {pd.Series: Series, pd.DataFrame: DataFrame}.get(type(value))
        return kind(value, self._device) if kind else value

    def __getattr__(self, name):
        if name in self._LACKED or name.startswith("__cuda"):
            raise AttributeError(name)
        value = getattr(self._pandas, name)
        if name == "iloc":
            return _Rows(self)
        if name == "dtypes" or not callable(value):
            return value
        return lambda *given, **options: self._wrapped(value(*given, **options))

    def __len__(self):
        return len(self._pandas)

    def __getitem__(self, key):
        return self._wrapped(self._pandas[key])

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a host NumPy array is not allowed")

    def __arrow_array__(self, type=None):
        raise TypeError("Implicit conversion to a host PyArrow object is not allowed")

    def to_pandas(self):
        return self._pandas.copy()


class _Rows:
    def __init__(self, owner):
        self._owner = owner

    def __getitem__(self, key):
        return self._owner._wrapped(self._owner._pandas.iloc[key])


class Series(_Cudf):
    _PANDAS = pd.Series

    def __iter__(self):
        raise TypeError("Series object is not iterable")

    @cached_property
    def _numbers(self):
        return on(self._device, self._pandas.dropna().reindex(self._pandas.index, fill_value=0))

    @property
    def __cuda_array_interface__(self):
        if isinstance(self.dtype, pd.CategoricalDtype):
            raise TypeError("Categorical does not support `__cuda_array_interface__`")
        if self.dtype.kind not in "biuf":
            raise AttributeError("__cuda_array_interface__")
        nulls = {"mask": object()} if self._pandas.hasnans else {}
        return self._numbers.__cuda_array_interface__ | nulls

    def to_cupy(self, copy=False):
        assert not self._pandas.hasnans, "releases of cuDF differ in what they make of nulls"
        np.dtype(self.dtype)  # which raises for a nullable type, as the real one does
        return self._numbers

    def to_arrow(self):
        return pa.Array.from_pandas(self._pandas)


class DataFrame(_Cudf):
    _PANDAS = pd.DataFrame

    def __iter__(self):
        return iter(self._pandas)

    def to_cupy(self, copy=False):
        return on(self._device, np.asfortranarray(self._pandas.to_numpy()))


class Accelerated(pd.Series):
    """A column under cudf.pandas: that of pandas, with cuDF's `__cuda_array_interface__` too."""

    @property
    def __cuda_array_interface__(self):
        return vars(self).setdefault("_cudf", Series(pd.Series(self))).__cuda_array_interface__


def cudf_module():
    """For `sys.modules`, where narwhals looks for it."""
    module = ModuleType("cudf")
    vars(module).update(__version__="26.10.0", Series=Series, DataFrame=DataFrame, Index=pd.Index)
    return module
