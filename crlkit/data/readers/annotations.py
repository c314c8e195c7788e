"""Reading labels, targets or regimes from a table or an array into a DataFrame."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from crlkit._internal.cells import BOOLEAN_VALUES, MISSING_VALUES, is_number
from crlkit._internal.names import quote_names
from crlkit._internal.tables import Table
from crlkit.data.readers import keys
from crlkit.data.readers.files import find_other_splits, sort_naturally
from crlkit.data.readers.request import ReadRequest
from crlkit.data.readers.roles import ALL_ROLE_NAMES
from crlkit.data.readers.sources import Source

EPISODE_COLUMN = "episode"
QUANTITY_PATTERN = re.compile(r"[-+−(<>~$€£¥' ]*[\d.,]*\d[\d.,' ]*\D{0,5}")  # such as "12 kg"
MISSING_CLASS_NAMES = MISSING_VALUES - {"none"}


def read_annotations(
    source: Source, role: str, index: keys.FileIndex | None, request: ReadRequest
) -> pd.DataFrame:
    """Read the labels, targets or regimes in `source`. Text becomes a categorical column.

    If a column names the files in `index`, the DataFrame's index, named "file", has their paths.
    """
    if source.is_array:
        frame = _read_array(source, role)
        request.record(str(source), f"the {role}")
    else:
        table = source.read_table()
        request.record(str(source), "skipped as a title", table.title_rows)
        names, files = _join_files(table, str(source), role, index, request)
        frame = _parse_columns(table, names, source, role, request)
        if files is not None:
            frame.index = pd.Index(files, dtype=object, name="file")
    frame.attrs["source"] = str(source)
    return frame


def create_categorical(cells: Iterable[str], other_cells: Iterable[str] = ()) -> pd.Categorical:
    """Convert class names to categories in natural order, which include those in `other_cells`.

    Spellings of one name, such as "Cat" and "cat.", are one class.
    """
    cells = list(cells)
    names: dict[str, str] = {}
    for cell in sorted({*cells, *other_cells}, key=lambda cell: (len(cell), cell.swapcase())):
        if cell.casefold() not in MISSING_CLASS_NAMES:
            names.setdefault(_normalize_class_name(cell), cell)
    class_names = {cell: names.get(_normalize_class_name(cell)) for cell in set(cells)}
    values = [class_names[cell] for cell in cells]
    return pd.Categorical(values, pd.Index(sort_naturally(names.values()), dtype=object))


def _normalize_class_name(name: str) -> str:
    """Short names are codes, in which letter case matters: "aa" is not "Aa"."""
    name = unicodedata.normalize("NFKC", name)
    return " ".join(name.casefold().rstrip(".").split()) if len(name) > 2 else name


def _join_files(
    table: Table, source_name: str, role: str, index: keys.FileIndex | None, request: ReadRequest
) -> tuple[list[str], list[Path] | None]:
    """Return the columns that hold data, and the file of each row if there is a key."""
    names = [name for name in table.columns if not request.is_ignored(name)]
    request.record(source_name, "not used: ignored", (n for n in table.columns if n not in names))
    key, files, option = None, None, request.options["key"]
    if option is False or (index and option in names):
        key = request.get_option("key")
    elif index:
        key = keys.find_key(table, (n for n in names if n.casefold() != EPISODE_COLUMN), index)
    identifiers = [name for name in names if name != key and keys.is_identifier(table, name)]
    if index and isinstance(key, str):
        files = keys.join_rows(table, key, index)
        request.record(source_name, f"rows matched to files by the column {key!r}")
        # Files may be named after a label, as 0.png to 359.png are after an angle.
        is_label = role == "labels" and files == index.files and key != option
        if is_label and is_number(table.columns[key][0]) and not keys.is_identifier(table, key):
            key = None
    else:
        for name in identifiers if option is not False else ():
            if index or table.columns[name][0].isdecimal():  # only numbers can index an array
                keys.check_sorted(table, name)
        request.record(source_name, "rows matched in order")
    request.record(source_name, "not used: row identifiers", identifiers)
    return [name for name in names if name != key and name not in identifiers], files


def _parse_columns(
    table: Table, names: list[str], source: Source, role: str, request: ReadRequest
) -> pd.DataFrame:
    episode_column = table.find_column(EPISODE_COLUMN)
    frame = pd.DataFrame(index=range(len(table)))
    if episode_column in names:
        if role != "labels":
            raise ValueError(
                f"{table.path}: episode IDs are per frame. Move that column to labels.csv."
            )
        frame[EPISODE_COLUMN] = create_categorical(table.columns[episode_column])
    names = [name for name in names if name != episode_column]
    classes = {} if role == "targets" else _parse_classes(table, names, source, request)
    free_text = [
        name
        for name in names
        if name not in classes
        and (table.is_note(name) or (role != "targets" and _is_text(table.columns[name])))
    ]
    request.record(str(source), "not used: free or constant text", free_text)
    names = [name for name in names if name not in free_text]
    numeric_names = [name for name in names if name not in classes]
    try:
        parse = table.parse_booleans if role == "targets" else table.parse_floats
        columns = dict(zip(numeric_names, parse(numeric_names).T, strict=True)) | classes
    except ValueError as error:
        option = "regimes= for this table" if role == "targets" else "classes= if it has classes"
        raise ValueError(
            f"{error} Correct it, or pass ignore= for the column, or {option}."
        ) from None
    if not names and not episode_column and (free_text or role != "labels"):
        raise ValueError(
            f"{table.path} has no column of {role}, only {quote_names(table.columns)}. "
            "Pass classes= for a column of class names, or ignore= for the table."
        )
    request.record(str(source), f"the {role}", names)
    return pd.concat(
        [pd.DataFrame({name: columns[name] for name in names}, frame.index), frame], axis=1
    )


def _parse_classes(
    table: Table, names: list[str], source: Source, request: ReadRequest
) -> dict[str, pd.Categorical]:
    """Parse the columns of class names. Each split of a dataset gets the same categories."""
    declared_names = set(request.options["classes"] or ()).intersection(names)
    if declared_names and declared_names == set(request.options["classes"]):
        request.get_option("classes")
    names = [name for name in names if name in declared_names or _is_text(table.columns[name])]
    other_tables = []
    for path in find_other_splits(source.path) if names else ():
        with suppress(ValueError):  # reading that split reports the error
            other_tables.append(Source(path, source.member).read_table())
    classes = {}
    for name in names:
        other_cells = [cell for other in other_tables for cell in other.columns.get(name, ())]
        categorical = create_categorical(table.columns[name], other_cells)
        class_names = categorical.categories
        is_mostly_unique = len(class_names) > (categorical.notna().sum() + len(other_cells)) / 2
        is_free_text = table.is_note(name) or (
            is_mostly_unique
            and (len(class_names) > 10 or any(n.count(" ") > 1 for n in class_names))
        )
        if name in declared_names or (len(class_names) > 1 and not is_free_text):
            classes[name] = categorical
    return classes


def _is_text(cells: list[str]) -> bool:
    """Whether a column is mostly words. Otherwise it is numeric, and a word in it is an error."""
    values = [
        cell for cell in cells[: keys.SAMPLE_ROWS * 10] if cell.casefold() not in MISSING_VALUES
    ]
    number_count = sum(is_number(cell) or bool(QUANTITY_PATTERN.fullmatch(cell)) for cell in values)
    is_boolean = all(cell.casefold() in BOOLEAN_VALUES or is_number(cell) for cell in values)
    return not is_boolean and number_count < len(values) / 2


def _read_array(source: Source, role: str) -> pd.DataFrame:
    array = source.read_array()
    if array.ndim not in (1, 2):
        raise ValueError(f"{source} has the {role}, so it must be 1-D or 2-D; got {array.shape}.")
    if role == "targets" and not (array.dtype.names or np.isin(array, (0, 1)).all()):
        raise ValueError(
            f"{source} must contain only 0 and 1 to be intervention targets. "
            f"If it is not, pass labels={source.name!r} or regimes={source.name!r}."
        )
    if array.dtype.kind not in "SU" or array.ndim == 2:
        is_named = array.ndim == 1 and not array.dtype.names
        is_named &= role == "labels" and source.name.casefold() not in ALL_ROLE_NAMES
        return pd.DataFrame(np.array(array), columns=[source.name] if is_named else None)
    other_cells = []
    for path in find_other_splits(source.path):
        with suppress(ValueError):  # reading that split reports the error
            other_cells += Source(path, source.member).read_array().astype(str).ravel().tolist()
    return pd.DataFrame({source.name: create_categorical(array.astype(str).tolist(), other_cells)})
