"""Concatenation of a trajectory that is given as one array for each episode."""

from typing import Any

import numpy as np
import pandas as pd

from crlkit._internal.names import get_column_names, order_columns
from crlkit.data.arrays import as_array, as_factors, as_images


def has_episodes(images: Any, targets: Any, regimes: Any) -> bool:
    """Whether the arguments of `Trajectory` have one entry for each episode."""
    values = regimes if targets is None else targets
    if not (isinstance(values, list | tuple) and values):
        return getattr(values, "ndim", 0) == 3
    if targets is None and np.ndim(values[0]) == 1:  # an episode's labels, or one action
        return len(values) == len(images) and len(values[0]) == len(images[0]) - 1
    return np.ndim(values[0]) == 2


def concatenate_episodes(images: Any, channels: str | None, **annotations: Any) -> dict[str, Any]:
    """Return `images`, `episodes` and each of `annotations` for the concatenated episodes.

    Targets and regimes gain an unused row at each boundary. DataFrames stay DataFrames.
    """
    image_arrays = [as_images(episode, channels) for episode in _order_like_first(images, "images")]
    lengths = [len(array) for array in image_arrays]
    arguments = {
        "images": _concatenate(image_arrays, images[0], "images"),
        "episodes": np.repeat(range(len(lengths)), lengths),
    }
    for name, episodes in annotations.items():
        if episodes is None:
            arguments[name] = None
            continue
        if len(episodes) != len(lengths):
            raise ValueError(
                f"There are {len(lengths)} episodes of images, but {len(episodes)} of {name}."
            )
        pairs = list(zip(_order_like_first(episodes, name), lengths, strict=True))
        if name == "factors":
            arguments[name] = _concatenate([as_factors(*pair) for pair in pairs], episodes[0], name)
        else:
            arrays = [_pad_transitions(*pair, name, i) for i, pair in enumerate(pairs)]
            arguments[name] = _concatenate(arrays, episodes[0], name)[:-1]
    return arguments


def _order_like_first(episodes: Any, name: str) -> list:
    names = get_column_names(episodes[0])
    return [order_columns(item, names, f"episode {i} of {name}") for i, item in enumerate(episodes)]


def _pad_transitions(values: Any, frame_count: int, name: str, index: int) -> np.ndarray:
    array = np.asarray(values) if isinstance(values, pd.Series) else as_array(values)
    if len(array) != frame_count - 1:
        raise ValueError(
            f"Episode {index} has {frame_count} frames and {len(array)} rows of {name}. "
            "T frames need T - 1 rows."
        )
    if name == "regimes" and len(array):  # a row of zeros could be a new label
        return np.concatenate([array, array[-1:]])
    return np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)])


def _concatenate(arrays: list[np.ndarray], first_episode: Any, name: str) -> Any:
    for i, array in enumerate(arrays):
        if array.shape[1:] != arrays[0].shape[1:]:
            raise ValueError(
                f"Episode {i} has {name} with rows of shape {array.shape[1:]}, "
                f"but those of episode 0 have shape {arrays[0].shape[1:]}."
            )
    names = get_column_names(first_episode)
    values = np.concatenate(arrays)
    return values if names is None else pd.DataFrame(values, columns=names)
