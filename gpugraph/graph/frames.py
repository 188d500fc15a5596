"""Columns of pandas, polars, Arrow and cuDF frames, through narwhals."""

from collections.abc import Hashable
from typing import Any

from gpugraph.backend import as_array
from gpugraph.backend.devices import is_gpu_frame
from gpugraph.graph.ids import RowError

ID_NAMES = ("node", "node_id", "nodeid", "id")


def is_frame(table: Any) -> bool:
    return hasattr(table, "collect_schema") or (
        hasattr(table, "columns") and hasattr(table, "shape")
    )


class Frame:
    def __init__(self, name: str, native: Any) -> None:
        import narwhals.stable.v2 as nw
        import pyarrow as pa

        native = pa.table(native) if isinstance(native, pa.RecordBatch) else native
        if hasattr(native, "iloc") and native.ndim == 2 and not (names := native.columns).is_unique:
            twice = names.duplicated(keep=False)  # which pandas allows, and narwhals does not
            native = native.copy(deep=False)
            native.columns = [f"{n} ({i + 1})" if twice[i] else n for i, n in enumerate(names)]
        if isinstance(native, pa.Table):  # Arrow cannot pick rows of string views
            for i, field in enumerate(native.schema):
                if field.type == pa.string_view():
                    native = native.set_column(i, field.name, native[i].cast(pa.large_string()))
        frame = nw.from_native(native, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError(f"{name} is a lazy frame; collect it first")
        if not isinstance(frame, nw.DataFrame):
            raise TypeError(
                f"{name} must be a pandas, polars, Arrow or cuDF frame, not {type(native).__name__}"
            )
        self.name, self._frame, self.names = name, frame, frame.columns

    def named(self, wanted: tuple[str, ...]) -> Any:
        """The first column with one of these names in any case, or None."""
        found = (n for each in wanted for n in self.names if str(n).strip().lower() == each)
        return next(found, None)

    def value_names(self) -> list[Any]:
        """Those of all columns but the ids."""
        key = self.named(ID_NAMES)
        return [name for name in self.names if name != key]

    def keep(self, rows: Any) -> None:
        """Only these rows, in this order."""
        self._frame = self._frame[rows]

    def column(self, name: Any, nulls: bool = False) -> Any:
        """Numbers as an array where they are, and anything else as Arrow's."""
        import pyarrow as pa

        if isinstance(name, bool) or not isinstance(name, Hashable):
            raise TypeError(
                f"pass the name of a column of {self.name}, not a {type(name).__name__}"
            )
        found = name if name in self.names else self.named((str(name).lower(),))
        if found is None:
            listed = ", ".join(map(repr, self.names))
            advice = self.index_advice((str(name).lower(),))
            raise ValueError(f"{self.name} has no column {name!r}; it has {listed}{advice}")
        series = self._frame.get_column(found)
        if (has_null := series.null_count()) and not nulls:
            row = int(series.is_null().arg_true().item(0))
            raise RowError(row, f"the column {name!r} has a null; fill it in, or drop the row")
        native = series.to_native()
        if has_null or not (series.dtype.is_numeric() or str(series.dtype) == "Boolean"):
            try:
                return series.to_arrow()
            except pa.ArrowException as error:
                raise TypeError(
                    f"the column {name!r} is not all numbers or all strings ({error}); convert it"
                ) from None
        if series.dtype.is_decimal():
            return series.to_arrow().cast("float64").to_numpy()
        return as_array(native)[1] if is_gpu_frame(native) else series.to_numpy()

    def index_advice(self, wanted: tuple[str, ...]) -> str:
        levels = getattr(getattr(self._frame.to_native(), "index", None), "names", ())
        found = [level for level in levels if str(level).lower() in wanted]
        return f"; {found[0]!r} is its index, so call reset_index()" if found else ""
