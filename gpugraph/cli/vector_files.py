"""Reading back the vectors that `gpugraph embed` wrote."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import to_numpy
from gpugraph.backend.files import LineError, naming
from gpugraph.cli.node_data import NodeFile
from gpugraph.cli.node_lists import rows_or_unknown
from gpugraph.cli.result_files import WORD2VEC
from gpugraph.graph import Graph
from gpugraph.graph.columns import is_feature_name
from gpugraph.io.table_files import TableFile, read_table_file
from gpugraph.io.text.reader import line_finder, open_text
from gpugraph.io.text.rows import Layout
from gpugraph.io.text.separators import BLANKS


def read_vectors(
    g: Graph, path: Path, encoding: str | None, decimal: str | None
) -> tuple[Any, Any]:
    """Return the ids that `g` shares with a file of vectors, and their vectors in float32."""
    if any(suffix.lower() in WORD2VEC for suffix in path.suffixes[-2:]):
        table = NodeFile(_word2vec_table(path, encoding), 0)
    else:
        table = NodeFile.of(g, read_table_file(path, encoding=encoding, decimal=decimal))
    file, names = table.file, table.file.columns.column_names
    places = [i for i, name in enumerate(names) if i != table.key and is_feature_name(name)]
    if not places:
        raise ValueError(f"{path} has no vectors beside its ids")
    with naming(path):
        rows = to_numpy(rows_or_unknown(g, table.ids))
    known = np.flatnonzero(rows >= 0)
    if not known.size:
        raise ValueError(f"{path} has no vector for any node of the graph")
    table.refuse_repeats(rows, known)
    with np.errstate(over="ignore"):
        return g.ids_of(rows[known]), file.numbers(places)[0][known].astype(np.float32)


def _word2vec_table(path: Path, encoding: str | None) -> TableFile:
    """Read word2vec's text format: a line with two counts, and then an id and its values a line."""
    with naming(path), open_text(path, encoding, wide=True) as text:
        line, first = next(((n, each) for n, each in text.lines() if each.strip()), (1, ""))
        sizes = first.split()
        if len(sizes) != 2 or not all(size.isdecimal() and len(size) < 10 for size in sizes):
            raise LineError(line, "word2vec text starts with the numbers of vectors and dimensions")
        count, width = int(sizes[0]), int(sizes[1]) + 1
        layout = Layout(BLANKS, line + 1, 1, "", None, [])
        blocks = text.map_rows(layout, lambda rows: (rows.texts, rows.lines))
        # A quote is part of an id here, so the lines are split without the rules of CSV.
        cells = pc.utf8_split_whitespace(
            pc.utf8_trim_whitespace(pa.chunked_array([texts for texts, _ in blocks]))
        )
        place_of = line_finder([lines for _, lines in blocks])
        if (row := pc.equal(pc.list_value_length(cells), width).index(False).as_py()) >= 0:
            raise ValueError(f"{place_of(row)}: it must hold an id and {width - 1:,} numbers")
        if len(cells) != count or not count:
            raise LineError(
                line, f"it announces {count:,} vectors, and the file has {len(cells):,}"
            )
        names = ["node", *(f"dim_{k}" for k in range(width - 1))]
        columns = pa.table([pc.list_element(cells, k) for k in range(width)], names)
        return TableFile(path, columns, True, "word2vec text", place_of, BLANKS, ".")
