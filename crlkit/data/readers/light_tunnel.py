"""The light tunnel's benchmark (lt_crl_benchmark_v1): <name>.csv beside <name>/images_64/."""

from pathlib import Path

import numpy as np

from crlkit._internal.tables import Table, read_table
from crlkit.data.datasets import Snapshots, Trajectory
from crlkit.data.readers.files import list_entries, list_files
from crlkit.data.readers.images import inspect_images, load_images
from crlkit.data.readers.keys import FileIndex, join_rows
from crlkit.data.readers.request import ReadRequest
from crlkit.data.variables import Variable

# In the order of their flags, 1 to 5. The polarizers' angles are in degrees, and do not wrap.
VARIABLES = [
    *(Variable(name, (i,), range=(0, 255)) for i, name in enumerate(["red", "green", "blue"])),
    *(Variable(name, (i,), range=(-90, 90)) for i, name in enumerate(["pol_1", "pol_2"], 3)),
]
IMAGE_DIRECTORY = "images_64"


def find_experiments(directory: Path) -> dict[str, Path]:
    """The table of each experiment in `directory`, by name."""
    tables = (entry for entry in list_entries(directory) if entry.suffix == ".csv")
    return {
        path.stem: path for path in tables if (directory / path.stem / IMAGE_DIRECTORY).is_dir()
    }


def read_experiment(path: Path, request: ReadRequest) -> Snapshots:
    """Read a citris experiment as a `Trajectory`, and any other as `Snapshots`."""
    table, is_sequence = read_table(path), path.stem.startswith("citris")
    names = ["image_file", *(variable.name for variable in VARIABLES)]
    names += ["flag"] if is_sequence else []
    columns = {name: table.find_column(name) or "" for name in names}
    if missing := [name for name, column in columns.items() if not column]:
        raise ValueError(f"{path} is not a light tunnel table: it has no column {missing[0]!r}.")
    key, *value_columns = columns.values()
    values = table.parse_floats(value_columns)
    targets = _convert_flags(table, columns["flag"], values[:, -1]) if is_sequence else None

    directory = path.with_suffix("") / IMAGE_DIRECTORY
    available_files = list_files(directory)
    files = join_rows(table, key, FileIndex(available_files, directory, ()))
    request.record(path.name, f"rows matched to files by the column {key!r}")
    request.record(path.name, "the labels", value_columns[: len(VARIABLES)])
    if is_sequence:
        request.record(path.name, "the target of the transition to each frame", [columns["flag"]])
    request.record(path.name, "not used", (n for n in table.columns if n not in columns.values()))
    request.record_unused(sorted(set(available_files).difference(files)), "not in the table")
    request.record_unused(
        (e for e in list_entries(directory.parent) if e != directory), "other sizes"
    )
    del table  # its 50 columns of strings are larger than the batches of images
    images = load_images(inspect_images(files, request.get_option("size")), request)
    factors = values[:, : len(VARIABLES)]
    if targets is None:
        return Snapshots(images, factors, variables=VARIABLES, channels="last")
    return Trajectory(images, targets, factors, variables=VARIABLES, channels="last")


def _convert_flags(table: Table, name: str, flags: np.ndarray) -> np.ndarray:
    """A flag names the intervention that produced its own row, so the first has no transition."""
    for i in np.flatnonzero(~np.isin(flags, range(len(VARIABLES) + 1))):
        raise table.create_cell_error(name, table.columns[name][i], "which is not from 0 to 5")
    if column := table.find_column("timestamp"):
        for i in np.flatnonzero(np.diff(table.parse_floats([column])[:, 0]) < 0):
            reason = "which is earlier than the previous row"
            raise table.create_cell_error(column, table.columns[column][i + 1], reason)
    return flags[1:, None] == np.arange(1, len(VARIABLES) + 1)
