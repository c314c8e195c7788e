"""The tables and arrays in a dataset's files. Nothing is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.typing import NDArray

from crlkit._internal.tables import Table, list_sheets, read_table
from crlkit.data import arrays

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
ARRAY_SUFFIXES = (".npy", ".npz")
OTHER_SPREADSHEET_SUFFIXES = (".xls", ".ods", ".numbers")
UNSUPPORTED_FORMATS = {
    (".h5", ".hdf5", ".hdf"): "an HDF5 file. Load its arrays with h5py, and pass them to "
    "data.Snapshots or data.Trajectory",
    OTHER_SPREADSHEET_SUFFIXES: "a spreadsheet. Save it as .xlsx or .csv",
    (".pkl", ".pickle", ".pt", ".pth"): "a pickle, which crlkit never opens",
    (".zip", ".tar", ".gz", ".tgz"): "an archive. Extract it, and pass the directory",
}


@dataclass(frozen=True)
class Source:
    """A table or an array: a whole file, or the `member` (array or sheet) of an npz or xlsx."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return self.path.name if self.member is None else f"{self.path.name}[{self.member}]"

    @property
    def name(self) -> str:
        """The name that determines its role."""
        return self.path.stem if self.member is None else self.member

    @property
    def is_array(self) -> bool:
        """Whether it is an array, not a table."""
        return self.path.suffix.lower() in ARRAY_SUFFIXES

    def read_table(self) -> Table:
        """Read the table."""
        return read_table(self.path, self.member)

    def read_shape(self) -> tuple[int, ...]:
        """Read the shape of the array from its header."""
        with self._open() as file:
            return _read_header(file)[0]

    def read_array(self) -> NDArray:
        """Read the array, after checking its header. An npy file is memory-mapped."""
        with self._open() as file:
            shape, dtype = _read_header(file)
            if dtype.hasobject:
                raise ValueError("it is pickled, and crlkit never unpickles")
            if prod(shape) * dtype.itemsize > arrays.MAX_BYTES:
                raise ValueError(f"it exceeds the limit of {arrays.MAX_BYTES // 2**30} GiB")
            if self.member is None:
                return arrays.map_array(lambda mode: np.load(self.path, mmap_mode=mode))
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            if self.member is None:
                with self.path.open("rb") as file:
                    yield file
            else:
                with (
                    zipfile.ZipFile(self.path) as zip_file,
                    zip_file.open(f"{self.member}.npy") as member,
                ):
                    yield member
        except (
            ValueError,
            KeyError,
            EOFError,
            TokenError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise ValueError(f"{self.path.parent / str(self)} cannot be read: {error}.") from None


def list_sources(path: Path) -> list[Source]:
    """The tables or arrays in the file `path`. Raise ValueError for any other format."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx" and len(sheets := list_sheets(path)) > 1:
        return [Source(path, sheet) for sheet in sheets]
    if suffix == ".npz" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return [Source(path, name.removesuffix(".npy")) for name in archive.namelist()]
    if suffix in (*TABLE_SUFFIXES, ".npy"):
        return [Source(path)]
    raise ValueError(f"{path} is {describe_unsupported(path) or 'not an image, array or table'}.")


def describe_unsupported(path: Path) -> str | None:
    """Describe a data file that crlkit cannot read, with the remedy. None for any other file."""
    if path.suffix.lower() == ".npz":
        with path.open("rb") as file:
            if file.read(1) != b"\x80":  # the first opcode of a pickle
                return "truncated or corrupt. Copy or download it again"
        path = path.with_suffix(".pkl")
    descriptions = UNSUPPORTED_FORMATS.items()
    return next((text for keys, text in descriptions if path.suffix.lower() in keys), None)


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    # Version 3 differs from 2 only in the encoding of field names, which are not needed here.
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    return shape, dtype
