"""Storing a file's ids at about four bytes each, while the file is read in pieces."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.graph.ids import is_text
from gpugraph.io.edges.name_table import HashedNames, NameTable

_LEAST_WAITING = 1 << 20


def narrowed(ids: np.ndarray) -> np.ndarray:
    """Return the ids as int32 if all of them fit, and as int64 otherwise."""
    fits = ids.min(initial=0) >= -(2**31) and ids.max(initial=0) < 2**31
    return ids.astype(np.int32 if fits else np.int64)


def as_integers(ids: Any) -> np.ndarray | None:
    """Parse Arrow strings as integers, or return None if that would change any, such as `007`."""
    try:
        ids[:64].cast(pa.int64())  # Arrow is slow to fail, so try a few ids first
        numbers = ids.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return narrowed(numbers.to_numpy()) if numbers.cast(ids.type).equals(ids) else None


def as_text(ids: Any) -> Any:
    """Return the ids as Arrow strings. This undoes `as_integers` exactly."""
    return ids if is_text(ids) else pa.chunked_array([pa.array(ids).cast(pa.large_string())])


@dataclass(eq=False)
class _Names:
    """A piece of a column of strings, which gets its codes once the file proves large."""

    text: Any
    codes: Any = None


class IdColumns:
    """Collects pieces of id columns, and dictionary-encodes the string ids among them.

    Each distinct name is stored once, and each occurrence is an int32 code. Several threads may add
    pieces at the same time.
    """

    def __init__(self) -> None:
        self.has_text = False
        self._table: NameTable | None = None
        self._waiting: list[_Names] = []
        self._n_names = self._piece_bytes = 0
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return self._piece_bytes + (self._table.nbytes if self._table else 0)

    def piece(self, ids: Any) -> Any:
        """Add a piece of a column, and return the object to pass to `joined` for it.

        `ids` is a NumPy array of integers, or an Arrow chunked array of large strings.
        """
        with self._lock:
            if not is_text(ids):
                self._piece_bytes += ids.nbytes
                return ids
            self.has_text = True
            self._piece_bytes += 4 * len(ids)
            self._n_names += len(ids)
            self._waiting.append(names := _Names(ids.combine_chunks()))
            if self._n_names <= _LEAST_WAITING:
                return names
            table = self._table = self._table or NameTable()
            ready, self._waiting = self._waiting, []
        for each in ready:
            hashed = HashedNames(each.text)
            with self._lock:
                each.text, each.codes = None, table.codes_of(hashed)
        return names

    def joined(self, *columns: list[Any]) -> list[Any]:
        """Concatenate the pieces of each column, and empty the lists that held them.

        A column becomes an Arrow dictionary array if any of its pieces is text, and a NumPy array
        of integers otherwise. All dictionary arrays share one list of names.
        """
        is_coded = [any(isinstance(piece, _Names) for piece in pieces) for pieces in columns]
        for pieces, coded in zip(columns, is_coded, strict=True):
            if coded:
                pieces[:] = [p if isinstance(p, _Names) else self.piece(as_text(p)) for p in pieces]
        names = self._table.names() if self._table else self._code_waiting()
        return [
            _join(pieces, names if coded else None)
            for pieces, coded in zip(columns, is_coded, strict=True)
        ]

    def _code_waiting(self) -> Any:
        """Encode a small file's names with Arrow, which needs no compiled kernel."""
        texts = [pa.array([], pa.large_string()), *(each.text for each in self._waiting)]
        coded, first = pa.concat_arrays(texts).dictionary_encode(), 0
        for each in self._waiting:
            each.codes = coded.indices[first : (first := first + len(each.text))].to_numpy()
        return coded.dictionary


def _join(pieces: list[Any], names: Any) -> Any:
    ids = np.concatenate(
        [np.empty(0, np.int32), *(p if names is None else p.codes for p in pieces)]
    )
    pieces.clear()
    return ids if names is None else pa.DictionaryArray.from_arrays(ids, names, safe=False)
