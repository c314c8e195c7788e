"""Validation of input arrays, and conversion to the dtypes and layouts that crlkit uses."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crlkit.data.variables import Variable

MAX_BYTES = 8 * 2**30  # for the images of one dataset


def as_array(values: Any) -> NDArray:
    """Convert to a numpy array. A torch tensor may be on any device and may require gradients.

    A DataFrame may mix float, integer, bool and nullable columns. A missing value becomes NaN.
    """
    if isinstance(values, pd.DataFrame | pd.Series):
        return _convert_frame(pd.DataFrame(values)).reshape(values.shape)
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    try:
        return np.asarray(values)
    except (ValueError, RuntimeError, TypeError):
        rows = [as_array(row) for row in values]
        if len(shapes := dict.fromkeys(row.shape for row in rows)) > 1:
            raise ValueError(
                f"All rows must have the same shape; got {list(shapes)[:2]}."
            ) from None
        return np.stack(rows)


def _convert_frame(frame: pd.DataFrame) -> NDArray[np.floating]:
    dtype = np.float32 if (frame.dtypes == np.float32).all() else np.float64
    array = np.empty(frame.shape, dtype)
    for i, (name, column) in enumerate(frame.items()):
        try:
            numbers = column.astype(object) if column.dtype.kind in "mMc" else column
            array[:, i] = numbers.to_numpy(dtype, na_value=np.nan)
        except (ValueError, TypeError):
            raise ValueError(
                f"The column {name!r} must be numeric; got {column.dtype}. If it has the classes "
                "of a factor, convert it with pd.Categorical(column, categories)."
            ) from None
    return array


def check_size(shape: tuple[int, ...], hint: str, itemsize: int = 1) -> None:
    """Raise ValueError, ending with `hint`, if images of `shape` would exceed `MAX_BYTES`."""
    if (byte_count := prod(shape) * itemsize) > MAX_BYTES:
        raise ValueError(
            f"Images of shape {shape} would take {byte_count / 2**30:,.1f} GiB. "
            f"The limit is {MAX_BYTES // 2**30} GiB. {hint}"
        )


def map_array(create_map: Callable[[Any], NDArray]) -> NDArray:
    """Call `create_map` with the mode copy-on-write; or read-only if memory cannot be reserved."""
    try:
        return create_map("c")
    except OSError:  # the system reserves memory for a copy of each page
        return create_map("r")


def as_images(images: ArrayLike, channels: str | None = None) -> NDArray:
    """Convert images to uint8 (N, H, W, C), or feature vectors to float (N, D).

    Features are float64 if float32 cannot represent their dtype, as for Unix timestamps.
    `channels` is "first", "last" or "none". It is required only if the shape is ambiguous.

    >>> as_images(np.ones((5, 3, 8, 6))).shape, int(as_images(np.ones((5, 8, 8))).max())
    ((5, 8, 6, 3), 255)
    """
    array = as_array(images)
    if array.dtype.kind not in "buif" or array.ndim not in (2, 3, 4) or array.size == 0:
        raise ValueError(
            "images must be numeric, with shape (N, height, width, channels), (N, height, width) "
            f"or (N, features); got {array.dtype} of shape {array.shape}."
        )
    dtype = np.promote_types(array.dtype, np.float32) if array.ndim == 2 else np.dtype(np.uint8)
    check_size(array.shape, "Use fewer or smaller images.", dtype.itemsize)
    array = array if array.ndim == 2 else _move_channels_last(array, channels)
    if array.ndim == 4 and array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    low, high = array.min(), array.max()
    if not np.isfinite([low, high]).all():
        row_index = np.isfinite(array).reshape(len(array), -1).all(axis=1).argmin()
        raise ValueError(f"images must be finite, but row {row_index} contains NaN or infinity.")
    if array.ndim == 2:
        return array.astype(dtype, copy=False)

    chunks = np.array_split(array, 1 + array.size // 2**22)  # limits the size of temporary arrays
    is_integer_valued = array.dtype.kind in "ui" or (
        high > 1 and all((chunk % 1 == 0).all() for chunk in chunks)
    )
    scale = 1 if is_integer_valued else 255
    if low * scale < -0.5 or high * scale >= 255.5:
        raise ValueError(
            f"images must be integers from 0 to 255, or floats from 0 to 1; got "
            f"{array.dtype} from {low:g} to {high:g}. Rescale, e.g. by (x + 1) / 2 or x / 255."
        )
    return np.concatenate(
        [(chunk * np.float32(scale) + 0.5).astype(np.uint8, "C") for chunk in chunks]
    )


def _move_channels_last(array: NDArray, channels: str | None) -> NDArray:
    candidates = (
        {"none": True}
        if array.ndim == 3
        else {"first": array.shape[1] <= 4, "last": array.shape[3] <= 4}
    )
    layouts = [layout for layout, is_valid in candidates.items() if is_valid]
    if not layouts:
        raise ValueError(
            f"images must have 1 to 4 channels, first or last; got shape {array.shape}."
        )
    if channels is None and array.ndim == 3 and array.shape[2] in (3, 4):
        raise ValueError(
            f"The shape {array.shape} is ambiguous. For one color image, pass image[None]; "
            "for a batch of narrow grayscale images, pass channels='none'."
        )
    if channels not in layouts and (channels is not None or len(layouts) > 1):
        raise ValueError(
            f"For images of shape {array.shape}, pass channels={' or '.join(map(repr, layouts))}."
        )
    if array.ndim == 3:
        return array[..., None]
    return np.moveaxis(array, 1, 3) if (channels or layouts[0]) == "first" else array


def as_factors(factors: ArrayLike, row_count: int) -> NDArray[np.float64]:
    """Convert ground-truth factors to float (N, columns). NaN marks a missing label."""
    array = as_array(factors).astype(float, copy=False)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or len(array) != row_count:
        raise ValueError(
            f"factors needs a row for each of {row_count} images; got shape {array.shape}."
        )
    if np.isinf(array).any():
        raise ValueError("factors contains infinity. Mark a missing label with NaN.")
    return array


def as_regimes(regimes: ArrayLike) -> NDArray:
    """Validate labels (T - 1,), which are integers or strings, or convert actions (T - 1, D).

    >>> as_regimes(["push", "rest"]).tolist(), as_regimes([[1, 2]]).tolist()
    (['push', 'rest'], [[1.0, 2.0]])
    """
    array = np.asarray(regimes) if isinstance(regimes, pd.Series) else as_array(regimes)
    if array.ndim == 2 and array.dtype.kind in "buif" and array.size:
        array = array.astype(np.promote_types(array.dtype, np.float32), copy=False)
    elif array.ndim != 1:
        raise ValueError(
            "regimes must be labels of shape (T - 1,) or numeric actions of shape (T - 1, D); "
            f"got {array.dtype} of shape {array.shape}."
        )
    is_missing = ~np.isfinite(array) if array.dtype.kind == "f" else pd.isna(array)
    if is_missing.any():
        raise ValueError(
            f"regimes has a missing or infinite value in row {is_missing.nonzero()[0][0]}."
        )
    if array.ndim == 1 and array.dtype.kind == "f":
        if (array % 1).any():
            raise ValueError(
                "regimes of shape (T - 1,) are labels, so they must be integers or strings. "
                "For a continuous action, pass the shape (T - 1, 1)."
            )
        return array.astype(int)
    return np.array(array.tolist()) if array.dtype == object else array


def check_columns(factors: NDArray, variables: Sequence[Variable]) -> None:
    """Raise ValueError unless the columns of `variables` partition the columns of `factors`."""
    columns = sorted(column for variable in variables for column in variable.columns)
    if columns != list(range(factors.shape[1])):
        raise ValueError(
            f"factors has {factors.shape[1]} columns, but the variables use the columns {columns}. "
            "Pass variables=[Variable(name, columns), ...] to assign the columns to variables."
        )


def mix(
    first: NDArray, second: NDArray, masks: NDArray, blocks: Sequence[Sequence[int]]
) -> NDArray:
    """A copy of `first` (N, M), with block i from `second` in the rows where `masks[:, i]`.

    >>> mix(np.zeros((1, 4)), np.ones((1, 4)), np.array([[False, True]]), [[0], [1, 3]])
    array([[0., 1., 0., 1.]])
    """
    use_second = np.zeros(first.shape, dtype=bool)
    for i, block in enumerate(blocks):
        use_second[:, list(block)] = masks[:, [i]]
    return np.where(use_second, second, first)


def as_intervention_values(
    values: Mapping[str, ArrayLike], names: Sequence[str], row_count: int
) -> dict[str, NDArray[np.float64]]:
    """Broadcast each intervention value, as in {"light": 110}, to shape (row_count,)."""
    if not isinstance(values, Mapping):
        raise TypeError(f"values must be a dict such as {{{names[0]!r}: 1}}; got {values!r}.")
    arrays = {}
    for name, value in values.items():
        if name not in names:
            raise ValueError(f"There is no variable {name!r}. There are: {', '.join(names)}.")
        array = np.asarray(value, dtype=float)
        if array.shape not in ((), (row_count,)) or not np.isfinite(array).all():
            raise ValueError(
                f"{name} needs one finite number, or one for each of {row_count} rows."
            )
        arrays[name] = np.broadcast_to(array, row_count)
    return arrays
