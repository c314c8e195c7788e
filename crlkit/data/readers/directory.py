"""A user's own files: images or arrays, with tables or arrays of labels, targets and regimes."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from crlkit._internal.names import get_column_names, quote_names
from crlkit.data.datasets import Snapshots
from crlkit.data.readers import causalvae
from crlkit.data.readers.annotations import EPISODE_COLUMN, read_annotations
from crlkit.data.readers.assembly import assemble_dataset
from crlkit.data.readers.decoding import is_image_file
from crlkit.data.readers.image_layouts import read_image_files
from crlkit.data.readers.keys import FileIndex, find_key
from crlkit.data.readers.request import ReadRequest
from crlkit.data.readers.roles import (
    ANNOTATION_NAME_PATTERN,
    ANNOTATION_ROLES,
    assign_roles,
    create_role_error,
    resolve_remaining,
)
from crlkit.data.readers.sources import (
    ARRAY_SUFFIXES,
    OTHER_SPREADSHEET_SUFFIXES,
    TABLE_SUFFIXES,
    Source,
    describe_unsupported,
    list_sources,
)


def read_files(files: list[Path], other_splits: list[Path], request: ReadRequest) -> Snapshots:
    """Read a dataset from `files`. Its tables may also have rows for the files `other_splits`."""
    ignored_files = {file for file in files if request.ignore and _is_ignored(file, request)}
    request.record_unused((file for file in files if file in ignored_files), "ignored")
    image_files: list[Path] = []
    unknown_files: list[Path] = []
    sources: list[Source] = []
    for file in (file for file in files if file not in ignored_files):
        if file.suffix.lower() in (*TABLE_SUFFIXES, *ARRAY_SUFFIXES):
            sources += list_sources(file)
        else:
            (image_files if is_image_file(file) else unknown_files).append(file)
    has_images = image_files or any(source.is_array for source in sources)
    for file in unknown_files:
        is_only_table = not sources and file.suffix.lower() in OTHER_SPREADSHEET_SUFFIXES
        is_needed = not has_images or is_only_table or ANNOTATION_NAME_PATTERN.search(file.name)
        if is_needed and (description := describe_unsupported(file)):
            raise ValueError(f"{file} is {description}. To skip it, pass ignore={file.name!r}.")
    if not has_images:
        found = quote_names(map(request.get_name, files))
        raise ValueError(f"{request.root} has no images or arrays. Its files: {found}.")
    request.record_unused(unknown_files, "not an image, array or table")

    selected_files = _select_images(image_files, request)
    excluded_files = sorted({*image_files}.difference(selected_files))
    request.record_unused(excluded_files, "not selected by images=")
    roles, remaining = assign_roles(sources, request, has_image_files=bool(selected_files))
    if not selected_files:
        return _read_arrays(roles, remaining, request)
    if "images" in roles:
        raise ValueError(
            f"{request.root} has image files, and images in {roles['images']}. "
            f"Pass images={str(roles['images'])!r} or ignore={str(roles['images'])!r}."
        )
    if not (roles or remaining) and causalvae.has_label_names(selected_files):
        return causalvae.read_causalvae(selected_files, request)
    index = None
    if roles or remaining:
        candidates = selected_files + list(filter(is_image_file, other_splits))
        excluded_files += filter(is_image_file, ignored_files)
        index = FileIndex(candidates, request.root, excluded_files)
    annotations = _read_all(roles, remaining, len(selected_files), index, request)
    return read_image_files(selected_files, annotations, request)


def _is_ignored(file: Path, request: ReadRequest) -> bool:
    """Whether `ignore` names the file or one of its directories."""
    parts = request.get_name(file).split("/")
    paths = ["/".join(parts[:i]) for i in range(1, len(parts) + 1)]
    return request.is_ignored(*parts, *paths, *(f"{path}/" for path in paths[:-1]))


def _select_images(files: list[Path], request: ReadRequest) -> list[Path]:
    """The files in the directory or file that the option `images` names. It may name an array."""
    if (name := request.get_option("images")) is None:
        return files
    path = request.root / Path(name).expanduser()
    if path == request.root:
        return [file for file in files if file.parent == path]
    return [file for file in files if file.is_relative_to(path)]


def _read_all(
    roles: dict[str, Source],
    remaining: list[Source],
    image_count: int,
    index: FileIndex | None,
    request: ReadRequest,
) -> dict[str, pd.DataFrame]:
    """Read the labels, targets and regimes. A lone table or array is the labels, unless binary."""

    def has_row_for_each_image(source: Source) -> bool:
        row_counts = {image_count, image_count - 1}
        if source.is_array:
            return len(shape := source.read_shape()) in (1, 2) and shape[0] in row_counts
        with suppress(ValueError):  # it is not a table
            table = source.read_table()
            return len(table) in row_counts or bool(index and find_key(table, table.columns, index))
        return False

    lone_source = resolve_remaining(roles, remaining, has_row_for_each_image, request)
    roles = roles | ({"labels": lone_source} if lone_source else {})
    annotations = {
        role: read_annotations(roles[role], role, index, request)
        for role in (*ANNOTATION_ROLES, "episodes")
        if role in roles
    }
    if lone_source:
        labels = annotations["labels"].drop(columns=EPISODE_COLUMN, errors="ignore")
        if (labels.dtypes != "category").all() and labels.fillna(0).isin([0, 1]).all(axis=None):
            raise create_role_error([lone_source], request.root)
    if "variable names" in roles:
        names = roles["variable names"].read_array().astype(str).ravel().tolist()
        unnamed = [frame for role, frame in annotations.items() if role in ("labels", "targets")]
        unnamed = [f for f in unnamed if not get_column_names(f) and f.shape[1] == len(names)]
        for frame in unnamed:
            frame.columns = names
        request.record(
            str(roles["variable names"]), "the variable names" if unnamed else "not used"
        )
    return annotations


def _read_arrays(
    roles: dict[str, Source], remaining: list[Source], request: ReadRequest
) -> Snapshots:
    """Read a dataset whose images or feature vectors are one array."""
    source = roles.get("images")
    if source is None or not source.is_array or not (shape := source.read_shape()):
        found = quote_names(map(str, [*roles.values(), *remaining]))
        raise ValueError(f"{request.root} has no array of images or features; it has {found}.")
    if (names := roles.get("variable names")) and names.name == "causal_keys":
        # BISCUIT's iTHOR files store the action and the targets that produced each frame.
        request.options["transition"] = request.get_option("transition") or "to"
    request.record(str(source), "the images" if len(shape) > 2 else "the features")
    annotations = _read_all(roles, remaining, shape[0], None, request)
    episodes = np.zeros(shape[0], int)
    channels = request.get_option("channels") if len(shape) > 2 else None
    return assemble_dataset(source.read_array, annotations, episodes, request, channels)
