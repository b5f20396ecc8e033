"""A DataFrame as a trace. It becomes the text of `trace.table`, so that results and workers need no file."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ._errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def is_frame(value: object) -> bool:
    # Importing pandas takes a while, and whoever has a frame has done so.
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def with_frame_as_table(trace: object) -> object:
    """Moves a frame to the key `table`, if it stands for the whole trace or for its `file`."""
    if is_frame(trace):
        return {"table": trace}
    if isinstance(trace, Mapping) and is_frame(trace.get("file")) and "table" not in trace:
        return {"table" if key == "file" else key: value for key, value in trace.items()}
    return trace


def to_text(frame: pd.DataFrame) -> str:
    """The frame as CSV. kofn reads dates and durations as pandas writes them."""
    if frame.columns.nlevels > 1:
        raise InputError("trace: has several levels of column names; keep one, as by droplevel")
    # An index is data only if it has a name.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = frame.reset_index(level=levels) if levels else frame.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype == "object":
            table.isetitem(place, table.iloc[:, place].map(_cell).to_numpy())
    # With text in quotes, no name can pass for a comment.
    return table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _cell(value: object) -> object:
    """A list holds the times of a job's tasks, which have spaces between them in a table."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return " ".join(f"{it.total_seconds()}s" if hasattr(it, "total_seconds") else str(it) for it in value)
    return value
