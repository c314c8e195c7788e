"""Image files in one or several directories, which are listed, episodes or classes."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from crlkit._internal.names import quote_names
from crlkit.data.datasets import Snapshots
from crlkit.data.readers.assembly import assemble_dataset
from crlkit.data.readers.files import SPLIT_PATTERN, find_other_splits, list_entries, sort_naturally
from crlkit.data.readers.images import inspect_images, load_images
from crlkit.data.readers.request import ReadRequest
from crlkit.data.readers.transitions import order_frames

IMAGE_DIRECTORY_NAMES = ("images", "frames")  # never a class


def read_image_files(
    files: list[Path], annotations: dict[str, pd.DataFrame], request: ReadRequest
) -> Snapshots:
    """Read `files` with their annotations, each of which is in order or is indexed by file."""
    is_trajectory = bool(annotations.keys() & {"targets", "regimes"})
    keyed_roles = [role for role, frame in annotations.items() if frame.index.name == "file"]
    for role in keyed_roles:
        frame = annotations[role]
        annotations[role] = frame[frame.index.isin(files)]
        if dropped_count := len(frame) - len(annotations[role]):
            request.record(
                frame.attrs["source"], f"not used: {dropped_count:,} rows for other images"
            )

    if directories := {file.parent for role in keyed_roles for file in annotations[role].index}:
        unlisted_files = (file for file in files if file.parent not in directories)
        request.record_unused(unlisted_files, "in a directory that no table lists")
        files = [file for file in files if file.parent in directories]
        if len(directories) > 1 and not is_trajectory:
            request.record(
                "Not used", "the names of the subdirectories, since a table has the labels"
            )
    elif len(directories := {file.parent for file in files}) > 1:
        parent = Path(os.path.commonpath(directories))
        _check_groups(files, parent, is_trajectory or not annotations, request.options["split"])
        if not is_trajectory:
            annotations["labels"], keyed_roles = _label_classes(files, parent, request), ["labels"]
    elif not annotations and _is_only_class(directory := files[0].parent, request):
        annotations["labels"] = _label_classes(files, directory.parent, request)
        keyed_roles = ["labels"]
    if is_trajectory:
        files = order_frames(files, annotations, request)

    images = inspect_images(files, request.get_option("size"))
    frame_files = [file for file, count in images.frame_counts.items() for _ in range(count)]
    for role in keyed_roles:
        if role != "labels" and len(frame_files) > len(files):
            raise ValueError(f"The {role} need a row for each transition, not for each file.")
        row_indices = annotations[role].index.get_indexer(frame_files)
        frame_indices = pd.Index(np.flatnonzero(row_indices >= 0), name="frame")
        annotations[role] = (
            annotations[role].iloc[row_indices[frame_indices]].set_axis(frame_indices)
        )
    # A multi-frame file is an episode, and so is a directory of single frames.
    groups = [str(f) if images.frame_counts[f] > 1 else os.path.dirname(f) for f in frame_files]
    episodes = pd.factorize(np.array(groups, object))[0]
    get_images = partial(load_images, images, request)
    return assemble_dataset(get_images, annotations, episodes, request, channels="last")


def _check_groups(files: list[Path], parent: Path, is_allowed: bool, split: str | None) -> None:
    """Raise ValueError unless the subdirectories of `parent` can be classes or episodes."""
    names = {file.relative_to(parent).parts[0] for file in files if file.parent != parent}
    loose_names = [file.name for file in files if file.parent == parent]
    has_other_meaning = any(
        (split != "all" and SPLIT_PATTERN.fullmatch(name))
        or name.casefold() in IMAGE_DIRECTORY_NAMES
        for name in names
    )
    if loose_names or has_other_meaning or not is_allowed:
        locations = loose_names[:3] + [f"{name}/" for name in sort_naturally(names)]
        raise ValueError(
            f"{parent} has images in several locations: {quote_names(locations)}. Pass images= to "
            "select a directory, or ignore=, or name the files in a column of labels.csv."
        )


def _list_classes_of_other_splits(parent: Path, request: ReadRequest) -> list[str]:
    return [
        entry.name
        for split in find_other_splits(parent)
        for entry in list_entries(split)
        if entry.is_dir() and not request.is_ignored(entry.name)
    ]


def _is_only_class(directory: Path, request: ReadRequest) -> bool:
    """Whether `directory` is one of the class subdirectories that the other splits have."""
    names = set(_list_classes_of_other_splits(directory.parent, request))
    is_class = directory.name in names and directory.name.casefold() not in IMAGE_DIRECTORY_NAMES
    return is_class and len(names) > 1


def _label_classes(files: list[Path], parent: Path, request: ReadRequest) -> pd.DataFrame:
    """Label each file with its subdirectory of `parent`. All splits get the same categories."""
    names = [file.relative_to(parent).parts[0] for file in files]
    other_names = _list_classes_of_other_splits(parent, request)
    categories = pd.Index(sort_naturally({*names, *other_names}), dtype=object)
    index = pd.Index(files, dtype=object, name="file")
    labels = pd.DataFrame({"class": pd.Categorical(names, categories)}, index)
    labels.attrs["source"] = "The subdirectories"
    request.record("The subdirectories", "the labels", ["class"])
    return labels
