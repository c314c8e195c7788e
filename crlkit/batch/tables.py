"""A sweep's results.csv and superseded.csv. Rows are added and moved, never dropped."""

import csv
import io
import json
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from crlkit._internal.storage import atomic_write
from crlkit._internal.tables import escape_formula
from crlkit.batch.grids import Run
from crlkit.batch.parameters import format_source
from crlkit.batch.records import Record

LAST_SWEEP_COLUMN = "in_last_sweep"
RESERVED_COLUMNS = {"run", "error", LAST_SWEEP_COLUMN}


def build_row(run: Run, record: Record) -> dict[str, Any]:
    """A run's row. A parameter or score whose name is taken gets a prefix."""
    row: dict[str, Any] = {"run": record.run_id}
    for prefix, values in ("parameter_", run.parameters), ("score_", record.scores):
        for name, value in values.items():
            column = name
            while column in row or column in RESERVED_COLUMNS or column in values.keys() - {name}:
                column = prefix + column
            row[column] = value
    return row | ({"error": record.error} if record.error else {})


def read_rows(path: Path) -> list[dict[str, str]]:
    """The rows of a table that a sweep wrote, as text, so that they are written back unchanged."""
    if not path.exists():
        return []
    text = path.read_bytes().decode("utf-8-sig", "surrogateescape")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    header, *rows = [row for row in csv.reader(io.StringIO(text, newline="")) if row] or [["run"]]
    is_rectangular = all(len(row) <= len(header) for row in rows)
    if "run" not in header or len(set(header)) < len(header) or not is_rectangular:
        raise ValueError(
            f"{path} is not a sweep's table: expected commas, and a header row with `run` and a "
            "unique name for each column. Rename the file, or pass another output directory."
        )
    return [dict(zip(header, row + [""] * len(header), strict=False)) for row in rows]


def update_tables(directory: Path, rows: list[dict], superseded_ids: Collection[str]) -> None:
    """Merge this sweep's `rows` into results.csv, and move the rows of `superseded_ids` out."""
    results_path, superseded_path = directory / "results.csv", directory / "superseded.csv"
    current = {
        row["run"]: {escape_formula(name): _format_cell(value) for name, value in row.items()}
        for row in rows
    }
    kept: list[dict[str, str]] = []
    superseded: list[dict[str, str]] = []
    for row in read_rows(results_path):
        row[LAST_SWEEP_COLUMN] = "False"
        if row["run"] in current:
            current[row["run"]] |= {name: cell for name, cell in row.items() if cell}  # and edits
        else:
            (superseded if row["run"] in superseded_ids else kept).append(row)
    if superseded:  # first, so that a crash between the two writes loses nothing
        _write_rows(superseded_path, read_rows(superseded_path) + superseded)
        print(f"Moved {len(superseded)} outdated rows to {superseded_path}")
    if kept:
        print(f"Kept {len(kept)} rows of other sweeps, with {LAST_SWEEP_COLUMN} set to False")
    _write_rows(results_path, kept + [r | {LAST_SWEEP_COLUMN: "True"} for r in current.values()])


def _write_rows(path: Path, rows: list[dict[str, str]]) -> None:
    columns = dict.fromkeys(name for row in rows for name in row) or {"run": None}
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(columns, key=LAST_SWEEP_COLUMN.__eq__))
    writer.writeheader()
    writer.writerows(rows)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode(errors="surrogateescape"))


def _format_cell(value: Any) -> str:
    """Format a value for CSV: collections as JSON, and strings with formulas escaped."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, Mapping | list | tuple):
        try:
            return json.dumps(value)
        except TypeError:  # it has a set, or a tuple as a key
            return format_source(value)
    return escape_formula(value) if isinstance(value, str) else str(value)
