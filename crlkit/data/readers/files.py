"""Listing a dataset's files in natural order, and finding its other splits."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from pathlib import Path

MAX_FILES = 2_000_000
SPLIT_PATTERN = re.compile(
    r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?![a-z])", re.IGNORECASE
)
INTEGER_PATTERN = re.compile(r"([0-9]+)")
# A hyphen is a minus sign only at the start of a field. 2024.1.31 is three integers.
NUMBER_PATTERN = re.compile(
    r"((?:(?<![^_=/])-)?"
    r"(?:(?<![0-9][.,])[0-9]+[.,][0-9]+(?![.,]?[0-9])|[0-9]+)(?:e[-+][0-9]{2,3}(?![0-9]))?)"
)


def list_entries(directory: Path) -> list[Path]:
    """The files and subdirectories of `directory` that are not hidden."""
    return sorted(directory / name for name in os.listdir(directory) if not _is_hidden(name))


def list_files(directory: Path) -> list[Path]:
    """The files below `directory` that are not hidden, in natural order."""
    files: list[Path] = []
    pending = [(directory, {directory.resolve()})]
    while pending:
        parent, ancestors = pending.pop()
        with os.scandir(parent) as entries:
            for entry in entries:
                if _is_hidden(entry.name):
                    continue
                path = parent / entry.name
                if not entry.is_dir():
                    files.append(path)
                elif path.resolve() not in ancestors:  # a symbolic link may form a cycle
                    pending.append((path, ancestors | {path.resolve()}))
                if len(files) > MAX_FILES:
                    raise ValueError(f"{directory} exceeds the limit of {MAX_FILES:,} files.")
    return sort_naturally(files, lambda file: os.path.splitext(file.as_posix()))


def sort_naturally[T](
    items: Iterable[T], get_fields: Callable[[T], Sequence[str]] = lambda item: [str(item)]
) -> list[T]:
    """Sort by text, with each number compared by its value.

    If two values are then equal, as 1.1 and 1.10 are, a point separates two integers.

    >>> sort_naturally(["t_10", "t_0.5", "t_0.25", "t_-1"]), sort_naturally(["1.10", "1.2", "1.1"])
    (['t_-1', 't_0.25', 't_0.5', 't_10'], ['1.1', '1.2', '1.10'])
    """

    def get_key(item: T, pattern: re.Pattern) -> tuple:
        text, *suffixes = get_fields(item)
        parts: list = pattern.split(text.casefold())
        parts[1::2] = [
            int(n) if n.isdecimal() else Decimal(n.replace(",", ".")) for n in parts[1::2]
        ]
        return tuple(parts), *suffixes

    items = sorted(items, key=str)  # the order of ties
    keys = [get_key(item, NUMBER_PATTERN) for item in items]
    if len(set(keys)) < len(keys):
        integer_keys = [get_key(item, INTEGER_PATTERN) for item in items]
        keys = integer_keys if len(set(integer_keys)) == len(keys) else keys
    return [items[i] for i in sorted(range(len(items)), key=keys.__getitem__)]


def is_numbered_series(files: Iterable[Path]) -> bool:
    """Whether the names of `files` differ only in their numbers, which then imply an order."""
    return len({NUMBER_PATTERN.sub("", file.stem.casefold()) for file in files}) == 1


def find_other_splits(path: Path) -> list[Path]:
    """The counterparts of `path` in other splits: test/labels.csv for train/labels.csv."""
    path = path.absolute()
    for ancestor in path, path.parent:
        template = SPLIT_PATTERN.sub("/", ancestor.name)
        if template != ancestor.name:
            counterparts = (
                sibling / path.relative_to(ancestor)
                for sibling in list_entries(ancestor.parent)
                if sibling != ancestor and SPLIT_PATTERN.sub("/", sibling.name) == template
            )
            return [counterpart for counterpart in counterparts if counterpart.exists()]
    return []


def _is_hidden(name: str) -> bool:
    """Whether `name` is a dotfile, an Office lock file, or macOS's metadata in a zip archive."""
    return name.startswith((".", "~$", "__MACOSX"))
