"""Conversion between continuous, angular or categorical factors and regression targets."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from crlkit.data.variables import Kind, Variable

MAX_CLASS_COUNT = 100


def to_radians(values: NDArray, variable: Variable) -> NDArray:
    """Convert the `values` of an angle, whose range is one period. Other kinds are unchanged.

    >>> to_radians(np.array([0, 90]), Variable("heading", (0,), "angle", (0, 360))) / np.pi
    array([0. , 0.5])
    """
    if variable.kind != "angle":
        return values
    if variable.range is None and 90 <= (maximum := np.abs(values).max()) <= 360:
        raise ValueError(
            f"The angle {variable.name!r} has no range, and values up to {maximum:g}. Declare one "
            "period: range=(0, 360) for degrees, or range=(0, 2 * math.pi) for radians."
        )
    low, high = variable.range or (0, 2 * np.pi)
    return values * (2 * np.pi / (high - low))


def encode_factor(values: NDArray, kind: Kind, reference_values: NDArray | None = None) -> NDArray:
    """Encode one factor (N,) as regression targets (N, D), with a standard deviation of about 1.

    The mean, standard deviation and classes are those of `reference_values` (default: `values`).
    """
    reference_values = values if reference_values is None else reference_values
    if kind == "angle":
        return np.sqrt(2) * np.stack([np.sin(values), np.cos(values)], axis=1)
    if kind == "class":
        classes = np.unique(reference_values)
        if len(classes) > MAX_CLASS_COUNT:
            raise ValueError(
                f"A factor of kind 'class' must have at most {MAX_CLASS_COUNT} distinct values; "
                f"got {len(classes)}."
            )
        return 2.0 * (values[:, None] == classes)
    return ((values - reference_values.mean()) / reference_values.std())[:, None]


def decode_factor(outputs: Tensor, reference_values: NDArray, kind: Kind) -> NDArray:
    """Invert `encode_factor`: network outputs (..., D) to factor values (...)."""
    if kind == "angle":
        return torch.atan2(outputs[..., 0], outputs[..., 1]).double().numpy()
    if kind == "class":
        return np.unique(reference_values)[outputs.argmax(dim=-1).numpy()]
    return outputs[..., 0].double().numpy() * reference_values.std() + reference_values.mean()
