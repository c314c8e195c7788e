"""`data.read`: selection of the split, and detection of the dataset's format."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from crlkit._internal.names import quote_names
from crlkit.data.datasets import Snapshots, Triplets
from crlkit.data.readers import celeba, citris, light_tunnel
from crlkit.data.readers.decoding import is_image_file
from crlkit.data.readers.directory import read_files
from crlkit.data.readers.files import SPLIT_PATTERN, list_entries, list_files
from crlkit.data.readers.request import ReadRequest
from crlkit.data.readers.sources import TABLE_SUFFIXES, list_sources

type Name = str | os.PathLike | None


def read(
    path: str | os.PathLike,
    split: str | None = None,
    *,
    size: int | None = None,
    concepts: str | None = None,
    images: Name = None,
    labels: Name = None,
    targets: Name = None,
    regimes: Name = None,
    ignore: str | Iterable[str] = (),
    key: str | Literal[False] | None = None,
    classes: str | Iterable[str] = (),
    order: Literal["name", "table"] | None = None,
    transition: Literal["from", "to"] | None = None,
    channels: str | None = None,
) -> Any:
    """Read a dataset as `Snapshots`, a `Trajectory` or `Triplets`. No code in it is executed.

    `path` is a directory of images or arrays with their tables, one npz, npy or multi-frame image
    file, or a published dataset. The result's `summary` says how each file and column was used.
    `split`, such as "test", defaults to "train", or to all of CelebA. `size` resizes image files.
    CelebA requires `concepts`.

    The other options settle an ambiguous layout, and its error names the one that is needed:

    - `images`, `labels`, `targets`, `regimes`: the directory, table, sheet or array with that role.
    - `ignore`: files, directories, columns or arrays to skip, by name or glob pattern.
    - `key`: the column that names the files, or False to match rows to images in order.
    - `classes`: columns to read as class names, whatever they look like.
    - `order`: whether the file names or the table give the order of the frames.
    - `transition`: whether a frame's row describes the transition from it or to it.
    - `channels`: the layout of an array of images, as in `Snapshots`.
    """
    for name, value, choices in (
        ("order", order, ("name", "table")),
        ("transition", transition, ("from", "to")),
    ):
        if value not in (None, *choices):
            raise ValueError(f"{name} must be one of {choices}; got {value!r}.")
    path = Path(os.path.abspath(Path(path).expanduser()))
    if not path.exists():
        raise FileNotFoundError(f"There is no file or directory at {path}.")
    options: dict[str, Any] = {
        "split": split,
        "size": size,
        "concepts": concepts,
        "channels": channels,
    }
    options |= {"images": images, "labels": labels, "targets": targets, "regimes": regimes}
    options |= {"key": key, "order": order, "transition": transition}
    request = ReadRequest(
        path if path.is_dir() else path.parent,
        options | {"classes": _as_list(classes) or None},
        _as_list(ignore),
    )
    dataset = _read_directory(path, request) if path.is_dir() else _read_file(path, [], request)
    request.check_options_used()
    if isinstance(dataset, Triplets):
        return replace(dataset, summary=tuple(request.summary))
    dataset.summary = tuple(request.summary)
    return dataset


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [os.fspath(names)] if isinstance(names, str | os.PathLike) else [*map(str, names)]


def _read_file(path: Path, siblings: list[Path], request: ReadRequest) -> Snapshots | Triplets:
    """Read the file `path`. `siblings` are the other files in its directory that it may need."""
    if path.suffix == ".csv" and path.stem in light_tunnel.find_experiments(path.parent):
        return light_tunnel.read_experiment(path, request)
    if path.suffix.lower() in TABLE_SUFFIXES:
        raise ValueError(
            f"{path} is a table. Pass the directory of its images, and labels= or targets= for "
            "the table. For a table of features, pass a DataFrame to data.Snapshots."
        )
    if not is_image_file(path) and citris.is_citris_file(list_sources(path)):
        request.record_unused(siblings, f"not part of {path.name}")
        return citris.read_citris(path, request)
    return read_files([path, *siblings], [], request)


def _read_directory(directory: Path, request: ReadRequest) -> Snapshots | Triplets:
    if any(celeba.find_annotation_files(directory, "list_attr_celeba")):
        return celeba.read_celeba(directory, request)
    if request.options["concepts"] is not None:
        raise ValueError(f"concepts= is for CelebA, and {directory} has no list_attr_celeba.")
    if (directory / light_tunnel.IMAGE_DIRECTORY).is_dir():
        table_path = directory.with_name(f"{directory.name}.csv")
        if table_path.is_file():
            return light_tunnel.read_experiment(table_path, request)

    entries = list_entries(directory)
    experiments = light_tunnel.find_experiments(directory)
    path = _select_split(entries, experiments, request)
    if path is None:
        return read_files(list_files(directory), [], request)
    others = [entry for entry in entries if entry != path]
    if experiments:
        unused = (entry for entry in others if entry != path.with_suffix(""))
        request.record_unused(unused, f"not part of {path.stem}")
        return light_tunnel.read_experiment(path, request)
    return _read_split(path, others, request)


def _select_split(
    entries: list[Path], experiments: dict[str, Path], request: ReadRequest
) -> Path | None:
    """The directory, npz file or experiment to read; None if the directory has no splits."""
    paths = experiments or {
        entry.name if entry.is_dir() else entry.stem: entry
        for entry in entries
        if entry.suffix.lower() == ".npz" or entry.is_dir()
    }
    split = request.get_option("split")
    names = {name.casefold(): name for name in paths} | {name: name for name in paths}
    if (name := names.get("train" if split is None else split)) is not None:
        if split is None:
            _check_train_is_split(paths[name], list(paths.values()), request)
        return paths[name]
    if split == "all" and not experiments:
        return None
    if split is not None:
        raise ValueError(f"{request.root} has no split {split!r}. Available: {quote_names(paths)}.")
    files = [p for p in paths.values() if p.is_file() and not request.is_ignored(p.name)]
    if not files or request.options["images"] is not None:
        return None
    if not experiments and any(map(is_image_file, list_files(request.root))):
        return None
    if len(files) > 1:
        raise ValueError(
            f"{request.root} has several datasets, and none is named 'train'. Pass split= with "
            f"one of {quote_names(file.stem for file in files)}."
        )
    return files[0]


def _check_train_is_split(train_path: Path, paths: list[Path], request: ReadRequest) -> None:
    """Raise ValueError if train/ may be a class, as it is beside bus/ and car/."""
    directories = [path for path in paths if path.is_dir() and not request.is_ignored(path.name)]
    if train_path in directories and sum(bool(SPLIT_PATTERN.search(p.name)) for p in paths) == 1:
        names = [path.name for path in directories if any(map(is_image_file, list_entries(path)))]
        if train_path.name in names and len(names) > 1:
            raise ValueError(
                f"The subdirectories {quote_names(names)} of {request.root} may be splits or "
                "classes. Pass split='train', or split='all' to read them as classes."
            )


def _read_split(path: Path, others: list[Path], request: ReadRequest) -> Snapshots | Triplets:
    """Read the split `path`, with the tables among `others` that are not for another split."""

    def names_split(entry: Path) -> bool:
        return path.stem.casefold() in SPLIT_PATTERN.findall(entry.stem.casefold())

    files = list_files(path) if path.is_dir() else [path]
    has_tables = any(file.suffix.lower() in TABLE_SUFFIXES for file in files)
    tables = [
        entry
        for entry in others
        if entry.suffix.lower() in (*TABLE_SUFFIXES, ".npy")
        and (names_split(entry) or not (has_tables or SPLIT_PATTERN.search(entry.stem)))
        and not request.is_ignored(entry.name)
    ]
    others = [entry for entry in others if entry not in tables]
    request.record_unused(others, f"not part of {path.name}")
    if path.is_file():
        return _read_file(path, tables, request)
    # A table that the splits share is joined to all of them, so that no row gets the wrong file.
    is_shared = not all(map(names_split, tables))
    other_files = [f for entry in others if is_shared and entry.is_dir() for f in list_files(entry)]
    return read_files(files + tables, other_files, request)
