"""Columns of pandas, polars, Arrow and cuDF frames, through narwhals."""

from typing import Any

from gpugraph.graph.ids import RowError

ID_NAMES = ("node", "node_id", "nodeid", "id")


def is_frame(table: Any) -> bool:
    return hasattr(table, "collect_schema") or hasattr(table, "columns")


class Frame:
    def __init__(self, name: str, native: Any) -> None:
        import narwhals.stable.v2 as nw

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

    def column(self, name: Any) -> Any:
        """Numbers as an array where they are, and anything else as Arrow's."""
        if name not in self.names:
            listed = ", ".join(map(repr, self.names))
            raise ValueError(f"{self.name} has no column {name!r}; it has {listed}")
        series = self._frame.get_column(name)
        if series.null_count():
            row = int(series.is_null().arg_true().item(0))
            raise RowError(row, f"the column {name!r} has a null; fill it in, or drop the row")
        native = series.to_native()
        if not (series.dtype.is_numeric() or series.dtype.is_boolean()):
            return series.to_arrow()
        if series.dtype.is_decimal():
            return series.to_arrow().cast("float64").to_numpy()
        return native.to_cupy(copy=False) if hasattr(native, "to_cupy") else series.to_numpy()
