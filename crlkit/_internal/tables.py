"""Tables as spreadsheets save them: CSV in any common dialect, and xlsx."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crlkit._internal.cells import (
    BOOLEAN_VALUES,
    format_cell,
    infer_decimal_separator,
    is_number,
    parse_number,
)

if TYPE_CHECKING:  # pandas and bs4 are imported on use, so that lesson 1 starts quickly
    import pandas as pd

MAX_BYTES = 200 * 2**20
MAX_CELLS = 50_000_000
FORMULA_PREFIXES = tuple("=+-@\t\r")  # a spreadsheet evaluates a cell that starts with one of these
INDEX_NAME_PATTERN = re.compile(r"|Unnamed: [\d.]+|index|level_0")  # as pandas writes its index
NOTE_NAME_PATTERN = re.compile(r"(note|comment|remark|caption|description)s?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """A table's columns of strings, by name, with each row's number in the file."""

    path: Path
    columns: dict[str, list[str]]
    row_numbers: list[int]
    title_rows: list[str]
    delimiter: str

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find_column(self, *candidates: str) -> str | None:
        """The first column name that matches one of `candidates`, ignoring case."""
        return next((name for name in self.columns if name.casefold() in candidates), None)

    def is_row_index(self, name: str) -> bool:
        """Whether column `name` is an index that pandas or R wrote, in any order."""
        cells = self.columns[name]
        return (
            INDEX_NAME_PATTERN.fullmatch(name) is not None
            and all(cell.isdecimal() for cell in cells)
            and len(set(cells)) == len(cells) > (2 if name.isidentifier() else 0)  # not bits
        )

    def is_note(self, name: str) -> bool:
        """Whether column `name` has a name such as "Notes", and is empty or has text."""
        cells = {cell.casefold() for cell in self.columns[name]} - {""}
        has_values = bool(cells) and all(is_number(c) or c in BOOLEAN_VALUES for c in cells)
        return NOTE_NAME_PATTERN.fullmatch(name) is not None and not has_values

    def parse_floats(self, names: Sequence[str]) -> NDArray[np.float64]:
        """The columns `names` as floats (rows, columns), with one decimal separator for all."""
        separator = self._find_decimal_separator(names)
        array = np.empty((len(self), len(names)))
        for i, name in enumerate(names):
            values = {}
            for cell in dict.fromkeys(self.columns[name]):
                try:
                    values[cell] = parse_number(cell, separator)
                except ValueError as error:
                    raise self.create_cell_error(name, cell, str(error)) from None
            array[:, i] = [values[cell] for cell in self.columns[name]]
        return array

    def parse_booleans(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """The columns `names` as booleans (rows, columns). An empty cell is False."""
        values = self.parse_floats(names)
        for name, column in zip(names, values.T, strict=True):
            for row_index in np.flatnonzero(~np.isin(column, (0, 1))):
                if cell := self.columns[name][row_index]:
                    raise self.create_cell_error(name, cell, "which is neither 0 nor 1")
        return values == 1

    def create_cell_error(self, name: str, cell: str, reason: str, hint: str = "") -> ValueError:
        """A ValueError with the path, row number and column of `cell`."""
        row_number = self.row_numbers[self.columns[name].index(cell)]
        message = f"{self.path}, row {row_number}: the column {name!r} has {cell!r}, {reason}."
        return ValueError(f"{message} {hint}".strip())

    def _find_decimal_separator(self, names: Sequence[str]) -> str:
        """The separator of the unambiguous numbers. Without any, the delimiter's usual one."""
        examples: dict[str, tuple[str, str]] = {}  # a column name and a cell for each separator
        for name in names:
            for cell in dict.fromkeys(self.columns[name]):
                examples.setdefault(infer_decimal_separator(cell), (name, cell))
        if "." in examples and "," in examples:
            reason = "but the column {!r} has {!r}".format(*examples["."])
            raise self.create_cell_error(*examples[","], reason, "Use one decimal separator.")
        if separators := examples.keys() & {".", ","}:
            return separators.pop()
        default, other = ",." if self.delimiter == ";" else ".,"
        if example := examples.get(f"ambiguous {other}"):
            reason = f"whose {other!r} may be a decimal or thousands separator"
            raise self.create_cell_error(*example, reason, "Remove it, or append a decimal 0.")
        return default


def read_table(path: str | os.PathLike, sheet: str | None = None) -> Table:
    """Read a CSV file or an xlsx sheet. Empty rows, empty columns and title rows are skipped."""
    path = Path(path).expanduser()
    if not zipfile.is_zipfile(path):
        return parse_table(read_text(path), path)
    sheets = _read_sheets(path)
    if sheet is None and len(sheets) != 1:
        raise ValueError(f"{path} must have one non-empty sheet; got {list(sheets)}.")
    return _create_table(sheets[sheet or next(iter(sheets))], path, ",")


def list_sheets(path: Path) -> list[str]:
    """The names of the non-empty sheets of an xlsx file, the longest first."""
    sheets = _read_sheets(path)
    return sorted(sheets, key=lambda name: -len(sheets[name]))


def read_text(path: Path) -> str:
    """Decode UTF-16 that has a byte order mark, valid UTF-8, or else Windows-1252."""
    from bs4 import UnicodeDammit

    _check_size(path, path.stat().st_size)
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise ValueError(f"{path} is not a text file. Save it as CSV in UTF-8, or as .xlsx.")
    return text


def parse_table(text: str, path: Path) -> Table:
    """Parse `text`, which is the contents of the CSV file `path`."""
    import pandas as pd

    try:
        delimiter = _find_delimiter(text[:100_000])
        column_count = max(map(len, _split_rows(text, delimiter)), default=1)
        if column_count * (text.count("\n") or text.count("\r")) > MAX_CELLS:
            raise ValueError(f"it exceeds the limit of {MAX_CELLS:,} cells")
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(column_count or 1),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} cannot be parsed as CSV: {error}.") from None
    return _create_table(cells, path, delimiter)


def _read_sheets(path: Path) -> dict[str, "pd.DataFrame"]:
    """Read the cells of each non-empty sheet of an xlsx file, as strings."""
    import pandas as pd

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:  # the last is for invalid XML
        raise ValueError(f"{path} is not a valid xlsx file: {error}.") from None
    return {name: cells.map(format_cell) for name, cells in sheets.items() if cells.size}


def escape_formula(cell: str) -> str:
    """Prefix `cell` with a single quote if a spreadsheet would evaluate it as a formula."""
    return "'" + cell if cell.lstrip("'").startswith(FORMULA_PREFIXES) else cell


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`."""
    return cell.removeprefix("'") if cell.lstrip("'").startswith(FORMULA_PREFIXES) else cell


def _check_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise ValueError(f"{path} exceeds {MAX_BYTES // 2**20} MiB, the limit for a table.")


def _split_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _find_delimiter(sample: str) -> str:
    """The delimiter that gives the most rows of equal width. pandas' own guess fails on a title."""
    scores = {}
    for delimiter in "\t;,|":
        widths = Counter(map(len, islice(_split_rows(sample, delimiter), 200)))
        scores[delimiter] = max(
            (n for width, n in widths.items() if width > 1 and n > 1), default=0
        )
    return max(scores, key=scores.__getitem__)


def _create_table(cells: "pd.DataFrame", path: Path, delimiter: str) -> Table:
    """Find the header among `cells`: the first row that names each column but a leading index."""
    array = np.frompyfunc(str.strip, 1, 1)(cells.to_numpy(object))
    is_filled = array != ""
    row_indices, column_indices = (np.flatnonzero(is_filled.any(axis)) for axis in (1, 0))
    is_filled = is_filled[np.ix_(row_indices, column_indices)]
    header_indices = np.flatnonzero(is_filled[:-1, 1:].all(axis=1))
    if len(header_indices) == 0:
        raise ValueError(f"{path} needs a header row that names each column, and data rows.")
    header_index = header_indices[0]
    for i in np.flatnonzero(is_filled[:header_index].sum(axis=1) > 1):
        raise ValueError(
            f"{path}, row {row_indices[i] + 1}: if this is the header row, then column "
            f"{column_indices[1 + is_filled[i, 1:].argmin()] + 1} has no name. "
            "If it is a title, put it in a single cell."
        )
    header_row, data_indices = row_indices[header_index], row_indices[header_index + 1 :]
    column_indices = column_indices[is_filled[header_index:].any(axis=0)]  # not a title's own
    names = [unescape_formula(name) for name in array[header_row, column_indices]]
    has_pandas_names = names == ["", *map(str, range(len(names) - 1))]
    if all(map(is_number, names[1:] or names)) and not has_pandas_names:
        raise ValueError(f"{path}, row {header_row + 1}: expected column names; got numbers.")
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{path} has two columns named {duplicates[0]!r}.")
    columns = {
        n: array[data_indices, i].tolist() for n, i in zip(names, column_indices, strict=True)
    }
    titles = ["".join(array[i]) for i in row_indices[:header_index]]
    return Table(path, columns, (data_indices + 1).tolist(), titles, delimiter)
