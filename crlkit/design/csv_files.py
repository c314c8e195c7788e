"""A design as a CSV file: a row for each experiment, and a column for each variable."""

import csv
import io
import os
import warnings

from crlkit._internal.names import quote_names
from crlkit._internal.storage import atomic_write
from crlkit._internal.tables import escape_formula, read_table, unescape_formula
from crlkit.design.designs import Design

EXPERIMENT_COLUMN = "experiment"
PROBABILITY_COLUMN = "probability"


def save(plan: Design, path: str | os.PathLike) -> None:
    """Write a design, with the name and the probability of each experiment."""
    if not isinstance(plan, Design):
        raise TypeError("plan must be a Design. A Bernoulli design has no codes to save.")
    if os.fspath(path).lower().endswith(".xlsx"):
        raise ValueError(f"A design is saved as CSV, so path must not end in .xlsx; got {path}.")
    for name in plan.names:
        if (
            name.casefold() in (EXPERIMENT_COLUMN, PROBABILITY_COLUMN)
            or not name
            or name != name.strip()
        ):
            raise ValueError(f"A variable named {name!r} cannot be loaded from CSV. Rename it.")
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow([EXPERIMENT_COLUMN, *map(escape_formula, plan.names), PROBABILITY_COLUMN])
    for name, column, probability in zip(
        plan.experiment_names, plan.codes.T, plan.probabilities, strict=True
    ):
        writer.writerow([escape_formula(name), *column.astype(int).tolist(), f"{probability:.10g}"])
    with atomic_write(path) as file:
        file.write(buffer.getvalue().encode("utf-8-sig"))


def load(path: str | os.PathLike) -> Design:
    """Read a design from a CSV or xlsx file. `experiment` and `probability` are optional."""
    table = read_table(path)
    experiment_column = table.find_column(EXPERIMENT_COLUMN)
    probability_column = table.find_column(PROBABILITY_COLUMN)
    names = [
        name
        for name in table.columns
        if name not in (experiment_column, probability_column) and not table.is_row_index(name)
    ]
    if names[:1] == [""] and all(cell.lstrip("Ee").isdigit() for cell in table.columns[""]):
        experiment_column = experiment_column or ""
        names.remove("")
    if notes := [name for name in names if table.is_note(name)]:
        warnings.warn(f"{table.path}: the column {quote_names(notes)} is not loaded.", stacklevel=2)
        names = [name for name in names if name not in notes]
    if not names:
        raise ValueError(f"{table.path} has no column for a variable.")
    if experiment_column is None and names[0].casefold() in ("", "variable", "name"):
        raise ValueError(
            f"{table.path} may have a row for each variable. A design needs a row for each "
            f"experiment: transpose it, or name the first column {EXPERIMENT_COLUMN!r}."
        )
    has_only_codes = len(names) + len(notes) == len(table.columns)
    if has_only_codes and any("" in table.columns[name] for name in names):
        raise ValueError(
            f"{table.path} has empty cells, so an experiment with no target would be read as an "
            f"empty row. Write 0 in them, or add a column {EXPERIMENT_COLUMN!r}."
        )
    probabilities, experiment_names = None, None
    if probability_column is not None:
        probabilities = table.parse_floats([probability_column])[:, 0]
        if abs(probabilities.sum() - 1) < 0.005 * len(probabilities):
            probabilities /= probabilities.sum()  # spreadsheets export rounded values
    if experiment_column is not None:
        cells = table.columns[experiment_column]
        experiment_names = [unescape_formula(cell) or f"E{e}" for e, cell in enumerate(cells, 1)]
    codes = table.parse_booleans(names).T
    try:
        return Design(codes, names, probabilities, experiment_names)
    except ValueError as error:
        raise ValueError(f"{table.path}: {error}") from None
