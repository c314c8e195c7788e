"""Joining a table to image files. A column is the key if its values name the files."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from pathlib import Path

from crlkit._internal.cells import is_number
from crlkit._internal.names import quote_names
from crlkit._internal.tables import Table
from crlkit.data.readers.decoding import get_image_formats
from crlkit.data.readers.files import NUMBER_PATTERN, sort_naturally

FILE_HEADER_PATTERN = re.compile(r"(image|img|picture|file)([ _-]?(file|name|path|id))?|path")
ID_HEADER_PATTERN = re.compile(
    r"(.*[ _-])?id|((image|frame|row)[ _-]?)?(index|idx)|frame|step|name"
)
SAMPLE_ROWS = 1_000  # the number of rows from which a key is recognized
KEY_HINT = "Pass key= to select another column, or key=False to match the rows in order."


class FileIndex:
    """Image files by the names that a table may give them: a path, a name, a stem or a number.

    `excluded` files match only a name that no other file has.
    """

    def __init__(self, files: Collection[Path], root: Path, excluded: Collection[Path]) -> None:
        self.files = list(files)
        self.excluded = set(excluded)
        self.files_by_key: dict[str, list[Path]] = {}
        prefix, directories = root.as_posix().rstrip("/") + "/", set()
        for file in (*files, *excluded):
            parts = _split_path(file.as_posix().removeprefix(prefix))
            keys = ["/" + "/".join(parts), *("/".join(parts[i:]) for i in range(len(parts)))]
            if len(numbers := NUMBER_PATTERN.findall(parts[-1])) == 1:
                keys.append("#" + _normalize_number(numbers[0]))
            for key in keys:
                self.files_by_key.setdefault(key, []).append(file)
            directories.add(tuple(parts[:-1]))
        self.has_one_directory = len(directories) == 1

    def find_files(self, cell: str, by_number: bool) -> list[Path]:
        """The files that `cell` names. With `by_number`, 7 also names frame_7.png."""
        parts = _split_path(cell)
        # A path may be from another machine, so its leading directories need not match.
        shortest = 1 if self.has_one_directory or len(parts) == 1 else 2
        keys = ["/" + "/".join(parts)]
        keys += ["/".join(parts[i:]) for i in range(len(parts) - shortest + 1)]
        keys += ["#" + parts[0]] if by_number and len(parts) == 1 else []
        files = next((self.files_by_key[key] for key in keys if key in self.files_by_key), [])
        if len(files) > 1:
            files = [file for file in files if file not in self.excluded] or files
            name = cell.replace("\\", "/").rpartition("/")[2]
            files = [file for file in files if name in (file.name, file.stem)] or files
        return files


def find_key(table: Table, names: Iterable[str], index: FileIndex) -> str | None:
    """Return the column among `names` that names the files, or None if the rows are in order."""
    ratings = {name: _rate_column(table, name, index) for name in names}
    best_rating = max(ratings.values(), default=0)
    if best_rating == 0:
        for name in ratings:
            _check_file_numbers(table, name, index)
        return None
    key, *rivals = (name for name, rating in ratings.items() if rating == best_rating)
    for rival in rivals:
        if join_rows(table, rival, index) != join_rows(table, key, index):
            raise ValueError(
                f"{table.path}: the columns {quote_names([key, rival])} both name the image files, "
                "and they disagree. Pass key= to select one."
            )
    return key


def join_rows(table: Table, key: str, index: FileIndex) -> list[Path]:
    """Return the file of each row. Each cell of the column `key` must name a distinct file."""
    files: dict[Path, None] = {}
    for cell in table.columns[key]:
        matches = index.find_files(cell, by_number=True)
        if len(matches) != 1:
            hint = (
                "Write its directory too, or pass images= to select one." if matches else KEY_HINT
            )
            raise table.create_cell_error(
                key, cell, f"which matches {len(matches)} image files", hint
            )
        if matches[0] in files:
            raise table.create_cell_error(key, cell, "which has more than one row", KEY_HINT)
        files[matches[0]] = None
    return list(files)


def is_identifier(table: Table, name: str) -> bool:
    """Whether the header and the values of a column say that it identifies the rows."""
    cells, header = table.columns[name], name.casefold()
    has_id_header = ID_HEADER_PATTERN.fullmatch(header) or FILE_HEADER_PATTERN.fullmatch(header)
    is_mostly_unique = len(set(cells)) > len(cells) / 2
    return name == "" or table.is_row_index(name) or bool(has_id_header and is_mostly_unique)


def check_sorted(table: Table, name: str) -> None:
    """Raise ValueError if the identifier `name` shows that the rows may have been shuffled."""
    if table.columns[name] != sort_naturally(table.columns[name]):
        raise ValueError(
            f"{table.path}: the column {name!r} is not in ascending order, and it does not name "
            "each image file, so the rows may be shuffled. Add a column 'file', or pass key=False "
            "to match the rows in order."
        )


def _check_file_numbers(table: Table, name: str, index: FileIndex) -> None:
    """Raise ValueError if a column has, out of order, the numbers in names such as frame_7.png."""
    sample = table.columns[name][:SAMPLE_ROWS]
    if is_identifier(table, name) or len(table.columns) == 1:
        return
    matches = [index.find_files(cell, by_number=True) for cell in sample]
    is_each_named = len({files[0] for files in matches if files}) == len(sample) > 2
    if is_each_named and len(table) >= len(index.files) - 1 and sample != sort_naturally(sample):
        raise ValueError(
            f"{table.path}: the column {name!r} may be the numbers of the image files, or a label. "
            f"Pass key={name!r} or key=False."
        )


def _rate_column(table: Table, name: str, index: FileIndex) -> float:
    """Rate the evidence that a column is the key. Zero is none.

    Text that names the files is strongest, then a header such as `file` or `id`. Numbers under any
    other header are weakest, since a label can equal a file's number by chance. A key with a few
    wrong cells must still be recognized, or it would become a variable.
    """
    cells = table.columns[name][:SAMPLE_ROWS]
    has_id_header = is_identifier(table, name)
    matched_cells = {cell for cell in set(cells) if index.find_files(cell, has_id_header)}
    fraction = len(matched_cells) / len(cells)
    suffix_fraction = sum(_strip_suffix(cell) != cell for cell in cells) / len(cells)
    is_numeric = sum(map(is_number, cells)) > len(cells) / 2
    if not is_numeric and max(fraction, suffix_fraction) > 0.5:
        return 3 + fraction
    if FILE_HEADER_PATTERN.fullmatch(name.casefold()):
        return 2 + fraction
    covers_files = len(table) >= len(index.files) - 1
    if covers_files and _is_row_number(table.columns[name]):
        first_and_last = table.columns[name][0], table.columns[name][-1]
        if any(len(index.find_files(cell, has_id_header)) != 1 for cell in first_and_last):
            return 0  # row numbers may start at 0 even if the files start at 1
    if table.is_row_index(name):
        return 0.5 if fraction and covers_files else 0  # pandas may have renumbered a subset
    if has_id_header:
        return 2 + fraction if fraction else 0
    is_plausible = len(matched_cells) > 2 and (covers_files or len(table) >= 20)
    return fraction if is_plausible and fraction >= 0.9 and len(table.columns) > 1 else 0


def _is_row_number(cells: list[str]) -> bool:
    """Whether `cells` are the row numbers, from 0 or 1."""
    return any(cells == [str(i + start) for i in range(len(cells))] for start in (0, 1))


def _split_path(path: str) -> list[str]:
    """Normalize a path's parts. File systems differ in separator, case and Unicode form."""
    text = unicodedata.normalize("NFC", _strip_suffix(path)).casefold()
    *directories, stem = text.replace("\\", "/").split("/")
    return [*(name for name in directories if name not in ("", ".")), _normalize_number(stem)]


def _strip_suffix(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if stem and f".{suffix.lower()}" in get_image_formats() else name


def _normalize_number(text: str) -> str:
    """Spreadsheets drop leading zeros, and pandas writes an integer as 7.0 beside a NaN."""
    if re.fullmatch(r"-?[0-9]{1,18}([.,][0-9]{1,10})?", text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return text
