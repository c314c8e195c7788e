"""CausalVAE's Pendulum and Flow datasets, in which each image's file name has its four labels."""

import re
from pathlib import Path

import numpy as np

from crlkit.data.datasets import Snapshots
from crlkit.data.readers.images import inspect_images, load_images
from crlkit.data.readers.request import ReadRequest

FILENAME_PATTERN = re.compile(r"a" + r"_(-?\d+(?:\.\d+)?)" * 4)
PENDULUM = ["angle", "light", "shadow_length", "shadow_position"], ["0011", "0011", "0000", "0000"]
FLOW = ["ball", "height", "flow", "hole"], ["0100", "0010", "0000", "0010"]


def has_label_names(files: list[Path]) -> bool:
    """Whether `files` are in one directory, and any is named like CausalVAE's."""
    has_match = any(FILENAME_PATTERN.fullmatch(file.stem) for file in files)
    return has_match and len({file.parent for file in files}) == 1


def read_causalvae(files: list[Path], request: ReadRequest) -> Snapshots:
    """Read the images, with the labels from their file names and the ground-truth graph."""
    matches = [FILENAME_PATTERN.fullmatch(file.stem) for file in files]
    if None in matches:
        raise ValueError(
            f"{files[matches.index(None)]} does not match the file name pattern a_1_2_3_4.png."
        )
    labels = np.array([match.groups() for match in filter(None, matches)], dtype=float)
    # The second label is Pendulum's light position (60 or more) or Flow's height (below 6).
    is_pendulum = labels[:, 1] > 30
    if is_pendulum.any() != is_pendulum.all():
        raise ValueError(f"{files[0].parent} contains both Pendulum and Flow images.")
    names, graph = PENDULUM if is_pendulum.all() else FLOW
    images = load_images(inspect_images(files, request.get_option("size")), request)
    request.record("The file names", "the labels", names)
    return Snapshots(images, labels, variables=names, graph=graph, channels="last")
