"""Conversion of observations, with any number of channels or none, to displayable images."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

MAX_BAR_CHART_SIZE = 192  # pixels


def check_rows(rows: object) -> None:
    """Raise an error unless `rows` maps labels to non-empty batches."""
    if not isinstance(rows, Mapping):
        raise TypeError(
            "rows must be a dict of image batches, such as {'label': images} or the result of "
            f"metrics.traversals; got {type(rows).__name__}."
        )
    if not rows or not all(map(len, rows.values())):
        raise ValueError("rows must have at least one entry, and at least one image in each.")


def to_rgb_images(images: NDArray, like: NDArray | None = None) -> NDArray[np.uint8]:
    """Convert a batch of observations to RGB images (N, H, W, 3).

    One channel is grey. Of two, the first is red and the second cyan. Channels after the third are
    dropped. A feature vector becomes a bar chart, with each column scaled to its range in `like`.
    """
    if images.ndim == 2:
        low, high = (like := images if like is None else like).min(axis=0), like.max(axis=0)
        bar_heights = (images - low) / np.where(high > low, high - low, 1)
        size = max(48, min(images.shape[1], MAX_BAR_CHART_SIZE))
        columns = np.arange(size) * images.shape[1] // size
        bar_mask = np.linspace(1.05, -0.05, size)[:, None] < bar_heights[:, None, columns]
        return np.where(bar_mask[..., None], (0, 114, 178), 255).astype(np.uint8)
    return images.reshape(*images.shape[:3], -1).take(range(3), axis=3, mode="clip")


def concatenate_images(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Concatenate images (N, H, W, C) horizontally, with grey separators."""
    padded = np.pad(images, [(0, 0), (0, 0), (0, 1), (0, 0)], constant_values=187)
    return np.hstack(list(padded))[:, :-1]


def draw_image(axes: Axes, image: NDArray) -> None:
    """Draw an image (H, W) or (H, W, C), with values from 0 to 255, or floats from 0 to 1."""
    rgb = to_rgb_images(np.asarray(image)[None])[0]
    is_normalized = rgb.dtype.kind not in "ui" and rgb.max() <= 1
    axes.imshow((rgb / (1 if is_normalized else 255)).clip(0, 1), interpolation="nearest")
