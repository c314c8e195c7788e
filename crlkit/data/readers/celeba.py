"""CelebA, in the official, torchvision or Kaggle layout. crlkit does not download it."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crlkit._internal.names import quote_names
from crlkit._internal.tables import Table, parse_table, read_table, read_text
from crlkit.data.datasets import Snapshots
from crlkit.data.readers.decoding import is_image_file
from crlkit.data.readers.files import list_entries
from crlkit.data.readers.images import inspect_images, load_images
from crlkit.data.readers.request import ReadRequest
from crlkit.data.variables import Variable

# Each concept's attribute, prefixed with "-" if it is negated; and the benchmark's graph.
CONCEPT_SETS = {
    "smile": (
        {
            "male": "Male",
            "smile": "Smiling",
            "eyes_open": "-Narrow_Eyes",
            "mouth_open": "Mouth_Slightly_Open",
        },
        ["0010", "0011", "0000", "0000"],
    ),
    "beard": (
        {"old": "-Young", "male": "Male", "bald": "Bald", "beard": "-No_Beard"},
        ["0011", "0011", "0000", "0000"],
    ),
}
SPLITS = {"train": 0, "val": 1, "test": 2}


def find_annotation_files(directory: Path, stem: str) -> Iterator[Path]:
    """Yield the annotation files named `stem`, in any of the supported layouts."""
    for root in directory, directory / "celeba":
        for parent in root, root / "Anno", root / "Eval":
            yield from filter(Path.is_file, (parent / f"{stem}.txt", parent / f"{stem}.csv"))


def read_celeba(directory: Path, request: ReadRequest) -> Snapshots:
    """Read the center-cropped images, with the four binary labels of the option `concepts`."""
    if (concepts := request.get_option("concepts")) not in CONCEPT_SETS:
        raise ValueError(f"{directory} is CelebA. Pass concepts='smile' or concepts='beard'.")
    attributes, graph = CONCEPT_SETS[concepts]
    table = _read_annotations(next(find_annotation_files(directory, "list_attr_celeba")), request)
    names = [attribute.lstrip("-") for attribute in attributes.values()]
    columns = [table.find_column(name.casefold()) or "" for name in names]
    if "" in columns:
        raise ValueError(f"{table.path} has no column {names[columns.index('')]!r}.")
    values = table.parse_floats(columns)
    for row, column in np.argwhere(~np.isin(values, (-1, 0, 1))):
        cell = table.columns[columns[column]][row]
        raise table.create_cell_error(columns[column], cell, "which is not 1, 0 or -1")
    key = _get_key(table)
    request.record(table.path.name, "the labels", columns)
    request.record(
        table.path.name, "not used", (n for n in table.columns if n not in (key, *columns))
    )

    stems = _get_stems(table)
    rows = _select_split(directory, stems, request)
    files = _find_images(directory, [stems[row] for row in rows], table.path, request)
    _record_other_files(directory, files[0].parent, request)
    del table  # its 40 columns of strings are larger than the batches of images
    images = load_images(inspect_images(files, request.get_option("size") or 64, True), request)
    is_negated = [attribute.startswith("-") for attribute in attributes.values()]
    variables = [Variable(name, (i,), "class", (0, 1)) for i, name in enumerate(attributes)]
    return Snapshots(images, (values[rows] > 0) != is_negated, variables=variables, graph=graph)


def _select_split(directory: Path, stems: list[str], request: ReadRequest) -> list[int]:
    """The indices of the `stems` that are in the option `split`."""
    if (split := request.get_option("split")) in (None, "all"):
        return list(range(len(stems)))
    path = next(find_annotation_files(directory, "list_eval_partition"), None)
    if split not in SPLITS or path is None:
        raise ValueError(
            f"split must be 'all'; or, given list_eval_partition, one of {tuple(SPLITS)}."
        )
    table = _read_annotations(path, request)
    if (column := table.find_column("partition")) is None:
        raise ValueError(f"{path} has no column 'partition'.")
    unused_names = (name for name in table.columns if name not in (column, _get_key(table)))
    request.record(path.name, "not used", unused_names)
    split_ids = dict(zip(_get_stems(table), table.parse_floats([column])[:, 0], strict=True))
    unassigned = (stem for stem in stems if split_ids.get(stem) not in SPLITS.values())
    request.record(path.name, "not used: images with no partition", unassigned)
    rows = [i for i, stem in enumerate(stems) if split_ids.get(stem) == SPLITS[split]]
    if not rows:
        raise ValueError(f"{path} lists no images for the split {split!r}.")
    request.record(path.name, f"selects {len(rows):,} of {len(stems):,} images")
    return rows


def _find_images(
    directory: Path, stems: list[str], table_path: Path, request: ReadRequest
) -> list[Path]:
    """The file of each stem. The tables name JPEG files even in the PNG edition."""
    candidates = [
        root / location
        for root in (directory, directory / "celeba")
        for name in ("img_align_celeba", "img_align_celeba_png")
        for location in (f"{name}/{name}", name, f"Img/{name}")
    ]
    for candidate in filter(Path.is_dir, candidates):
        files = {file.stem: file for file in list_entries(candidate) if is_image_file(file)}
        if files:
            break
    else:
        raise ValueError(f"{directory} has no img_align_celeba. Extract the aligned images there.")
    if missing := [stem for stem in stems if stem not in files]:
        raise ValueError(
            f"{candidate} has no image {quote_names(missing)}, listed in {table_path}."
        )
    if len(files) > len(stems):
        request.record(
            "Not used", f"{len(files) - len(stems):,} images in other splits or unlisted"
        )
    return [files[stem] for stem in stems]


def _record_other_files(directory: Path, image_directory: Path, request: ReadRequest) -> None:
    """Record the entries of `directory` that were not read."""
    used_stems = ["list_attr_celeba"]
    if request.options["split"] in SPLITS:
        used_stems.append("list_eval_partition")
    parents = [directory, *(directory / name for name in ("celeba", "Anno", "Eval", "Img"))]
    entries = (entry for parent in parents if parent.is_dir() for entry in list_entries(parent))
    unused = [
        entry
        for entry in entries
        if entry not in parents
        and not image_directory.is_relative_to(entry)
        and entry.stem not in used_stems
    ]
    request.record_unused(unused, "not needed")


def _get_key(table: Table) -> str:
    return table.find_column("image_id") or next(iter(table.columns))


def _get_stems(table: Table) -> list[str]:
    key = _get_key(table)
    stems = [os.path.splitext(cell)[0].zfill(6) for cell in table.columns[key]]
    for row in np.flatnonzero(pd.Index(stems).duplicated()):
        raise table.create_cell_error(key, table.columns[key][row], "which has more than one row")
    return stems


def _read_annotations(path: Path, request: ReadRequest) -> Table:
    """Read Kaggle's CSV file, or the official text file, which has no name for its first column."""
    if path.suffix == ".csv":
        return read_table(path)
    lines = ["\t".join(line.split()) for line in read_text(path).strip().splitlines()] or [""]
    if path.stem == "list_eval_partition":
        return parse_table("\n".join(["image_id\tpartition", *lines]), path)
    count = lines[0] if lines[0].isdecimal() else ""  # the first line may be the number of rows
    header_index = 1 if count and len(lines) > 1 else 0
    lines[header_index] = "image_id\t" + lines[header_index]
    table = parse_table("\n".join(lines), path)
    if count and int(count) != len(table):
        request.record(
            path.name, f"its first line says {int(count):,} rows, but it has {len(table):,}"
        )
    return table
