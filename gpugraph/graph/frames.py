"""Uniform access to the columns of pandas, polars, Arrow and cuDF frames, through narwhals."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from gpugraph.backend import Array, Backend, as_array, move
from gpugraph.backend.devices import is_gpu_frame
from gpugraph.graph.columns import is_feature_name, is_same_name, named_ends, weight_column
from gpugraph.graph.ids import RowError, is_text
from gpugraph.graph.kinds import are_different_kinds, names_a_kind


def is_frame(table: Any) -> bool:
    return hasattr(table, "collect_schema") or (
        hasattr(table, "columns") and hasattr(table, "shape")
    )


def is_series(values: Any) -> bool:
    """Return whether `values` is a column with an index, like a pandas or cuDF series."""
    return hasattr(values, "iloc") and values.ndim == 1


def is_tabular(values: Any) -> bool:
    """Return whether `values` is a frame or a series, rather than a bare array."""
    return is_frame(values) or is_series(values)


class NullError(RowError):
    """A column that must be complete contains a null."""

    def __init__(self, row: int, column: Any) -> None:
        super().__init__(row, f"the column {column!r} has a null; fill it in, or drop the row")
        self.args, self.column = (row, column), column


class Frame:
    """A data frame from any supported library. A series becomes a frame with one column.

    `name` is the name of the argument that it was passed as, for error messages.
    """

    def __init__(self, name: str, native: Any) -> None:
        import narwhals.stable.v2 as nw
        import pyarrow as pa

        self.is_series = is_series(native)
        native = native.to_frame() if self.is_series else native
        native = pa.table(native) if isinstance(native, pa.RecordBatch) else native
        if isinstance(native, pa.Table):  # Arrow cannot select rows from string views
            native = native.rename_columns(_distinct(native.column_names))
            for i, field in enumerate(native.schema):
                if field.type == pa.string_view():
                    native = native.set_column(i, field.name, native[i].cast(pa.large_string()))
        elif hasattr(native, "iloc") and not native.columns.is_unique:
            native = native.copy(deep=False)
            native.columns = _distinct(list(native.columns))
        frame = nw.from_native(native, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError(f"{name} is a lazy frame; collect it first")
        if not isinstance(frame, nw.DataFrame):
            raise TypeError(
                f"{name} must be a pandas, polars, Arrow or cuDF frame, not {type(native).__name__}"
            )
        self.name, self._frame, self.names = name, frame, frame.columns

    def __len__(self) -> int:
        return len(self._frame)

    @property
    def native(self) -> Any:
        return self._frame.to_native()

    @property
    def index(self) -> Any:
        """The frame's index, or None for polars and Arrow, which have no index."""
        return self.native.index if hasattr(self.native, "iloc") else None

    def named(self, wanted: tuple[str, ...]) -> Any:
        """Return the column name that matches the earliest of `wanted`, ignoring case, or None."""
        found = (n for each in wanted for n in self.names if str(n).strip().lower() == each)
        return next(found, None)

    def keep(self, rows: Any) -> None:
        """Reduce the frame to these rows, in this order."""
        self._frame = self._frame[rows]

    def with_columns(self, names: Sequence[Any]) -> Any:
        """Return only these columns, as a frame of the caller's library."""
        if list(names) == self.names:
            return self.native
        places = {name: place for place, name in enumerate(self.names)}
        return self._frame[:, [places[name] for name in names]].to_native()

    def feature_names(self, but: Sequence[Any] = ()) -> list[Any]:
        """Return the names of all columns except the ids, labels, split and those in `but`."""
        but = [*but, *filter(None, [self.side_name])]
        names = [
            name
            for name in self.names
            if is_feature_name(name) and not any(is_same_name(name, other) for other in but)
        ]
        if not names:
            listed = ", ".join(map(repr, self.names[:8])) or "none"
            raise ValueError(
                f"{self.name} has no features, since ids, labels and the split do not count; its "
                f"columns are {listed}. Rename one that is a feature, or pass an array"
            )
        return names

    def value_name(self, but: Sequence[Any] = ()) -> Any:
        """Return the name of the only column that does not hold ids, and refuse any other count."""
        names = [name for name in self.names if name not in but]
        if len(names) > 1:
            names = [name for name in names if is_feature_name(name)] or names
        if len(names) != 1:
            raise ValueError(f"{self.name} has {len(names):,} columns besides its ids; keep one")
        return names[0]

    def end_names(self, way_out: str, but: Any = None) -> list[Any]:
        """Return the names of the two columns that hold the ends of pairs, if they are clear."""
        names = [name for name in self.names if but is None or name != but]
        if places := named_ends(list(map(str, names))):
            return [names[place] for place in places]
        kinds = list(filter(names_a_kind, names))
        if len(kinds) == 2 and are_different_kinds(*kinds):
            return kinds
        if len(names) != 2:
            listed = ", ".join(map(repr, self.names[:8]))
            raise ValueError(
                f"it is unclear which of {listed} in {self.name} are the ends; {way_out}"
            )
        return names

    def edge_columns(self, source: Any, target: Any, weight: Any) -> list[Any]:
        """Return the two ends, and the weights if there are any. None looks for them by name."""
        ends = [self.column(source), self.column(target)]
        if weight is None:
            others = ["" if name in (source, target) else name for name in self.names]
            weight = False if (place := weight_column(others)) is None else self.names[place]
        return ends if weight is False else [*ends, self.column(weight)]

    @property
    def side_name(self) -> Any:
        """The name of the column in which `to_frame` gives each node's side, or None."""
        name = self.named(("side",))
        return name if name is not None and self.holds_text(name) else None

    def holds_floats(self, name: Any) -> bool:
        return self._frame.get_column(name).dtype.is_float()

    def holds_text(self, name: Any) -> bool:
        return str(self._frame.get_column(name).dtype).startswith(("String", "Categ", "Enum"))

    def is_categorical(self, name: Any) -> bool:
        return str(self._frame.get_column(name).dtype).startswith(("Categ", "Enum"))

    def column(self, name: Any, nulls: bool = False) -> Any:
        """Return a numeric column as an array on its own device, and any other as an Arrow array.

        A null raises `NullError`. With `nulls=True`, such a column is returned as an Arrow array.
        """
        import pyarrow as pa

        if isinstance(name, bool) or not isinstance(name, Hashable):
            raise TypeError(
                f"pass the name of a column of {self.name}, not a {type(name).__name__}"
            )
        found = name if name in self.names else self.named((str(name).lower(),))
        if found is None and name not in self.names:
            listed = ", ".join(map(repr, self.names))
            advice = self.index_advice((str(name).lower(),))
            raise ValueError(f"{self.name} has no column {name!r}; it has {listed}{advice}")
        series = self._frame.get_column(found)
        if (has_null := series.null_count()) and not nulls:
            raise NullError(int(series.is_null().arg_true().item(0)), name)
        native = series.to_native()
        if self.index is not None and "interval" in repr(native.dtype):
            return pa.array(native.astype("string"))  # the classes that `pandas.cut` makes
        if has_null or not (series.dtype.is_numeric() or str(series.dtype) == "Boolean"):
            try:
                return series.to_arrow()
            except (pa.ArrowException, OverflowError) as error:
                raise TypeError(
                    f"the column {name!r} is not all numbers or all strings ({error}); convert it"
                ) from None
        if series.dtype.is_decimal():
            return series.to_arrow().cast("float64").to_numpy()
        return as_array(native)[1] if is_gpu_frame(native) else series.to_numpy()

    def numbers(self, names: Sequence[Any], backend: Backend) -> Array:
        """Return these columns as a matrix, in float32 if they all are, and otherwise float64."""
        xp, schema = backend.xp, self._frame.schema
        if {str(schema[name]) for name in names} in ({"Float32"}, {"Float64"}):
            origin, table = as_array(self.with_columns(names))  # one conversion, often no copy
            if table.ndim == 2 and origin.xp.isdtype(table.dtype, "real floating"):
                table = move(table, backend)
                if not bool(xp.any(xp.isnan(table))):
                    return table
        columns = [move(part, backend) for name in names for part in self._numbers_in(name)]
        real = xp.float32 if all(each.dtype == xp.float32 for each in columns) else xp.float64
        return xp.stack([xp.astype(each, real, copy=False) for each in columns], axis=1)

    def _numbers_in(self, name: Any) -> list[Any]:
        """Return a column as a list of numeric vectors.

        A column of equally long lists, which is how Parquet stores vectors, gives one vector for
        each position in the lists.
        """
        import pyarrow as pa
        import pyarrow.compute as pc

        parts = [values := self.column(name)]
        if not is_text(values):
            return parts
        if hasattr(values.type, "value_field"):
            lengths = pc.list_value_length(values).unique().to_pylist()
            if len(lengths) == 1 and lengths[0]:
                parts = [pc.list_element(values, place) for place in range(lengths[0])]
        kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
        if not any(kind(parts[0].type) for kind in kinds):
            raise ValueError(
                f"the column {name!r} of {self.name} does not hold numbers; drop or encode it"
            )
        real = pa.float32() if parts[0].type == pa.float32() else pa.float64()
        return [part.cast(real, safe=False).to_numpy(zero_copy_only=False) for part in parts]

    def index_advice(self, wanted: tuple[str, ...]) -> str:
        """Return advice to add to an error if a wanted column is in the index, and otherwise ""."""
        levels = getattr(self.index, "names", ())
        found = [level for level in levels if str(level).lower() in wanted]
        return f"; {found[0]!r} is its index, so call reset_index()" if found else ""


def _distinct(names: list[Any]) -> list[Any]:
    """Make repeated column names distinct, since pandas and Arrow allow them but narwhals does not.

    Repeats get trailing spaces, which the rules for column names ignore.
    """
    seen: Counter[Any] = Counter()
    renamed = []
    for name in names:
        renamed.append(f"{name}{' ' * seen[name]}" if seen[name] else name)
        seen[name] += 1
    return renamed
