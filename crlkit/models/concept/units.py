"""The piecewise linear map between a variable's values and the latents of its concept."""

import numpy as np
from numpy.typing import NDArray

from crlkit.data import Variable

KNOT_COUNT = 65
DEFAULT_KNOTS = np.linspace(-8, 8, KNOT_COUNT)  # in latent units, for an unnamed concept
RANGE_MARGIN = 0.05  # of the labels' range, at each end: a sample does not contain the extremes


def compute_valid_range(variable: Variable, labels: NDArray) -> tuple[float, float]:
    """The declared range, extended to include `labels`; or else their range, with a margin.

    >>> compute_valid_range(Variable("depth", (0,)), np.array([0, 100, np.nan]))
    (-5.0, 105.0)
    """
    low, high = float(np.nanmin(labels)), float(np.nanmax(labels))
    if variable.range is not None:
        return min(low, variable.range[0]), max(high, variable.range[1])
    margin = 0 if variable.kind == "class" else RANGE_MARGIN * (high - low)
    return low - margin, high + margin


def check_range(values: NDArray, variable: Variable) -> None:
    """Raise ValueError unless `values` are in the range of the concept `variable`."""
    low, high = variable.range or DEFAULT_KNOTS[[0, -1]]
    if len(outside := values[(values < low) | (values > high)]):
        raise ValueError(
            f"{variable.name} must be from {low:.10g} to {high:.10g}; got {outside[0]:.10g}. "
            "Check the units, or pass extrapolate=True."
        )


def interpolate_linearly(x: NDArray, knots: NDArray, values: NDArray) -> NDArray:
    """Like `np.interp`, but beyond the `knots` it continues with the mean slope.

    >>> interpolate_linearly(np.array([0.5, 3]), np.array([0, 1, 2]), np.array([0, 1, 4]))
    array([0.5, 6. ])
    """
    slope = (values[-1] - values[0]) / (knots[-1] - knots[0] or np.inf)
    return np.interp(x, knots, values) + slope * (x - x.clip(knots[0], knots[-1]))


def project_latents(latents: NDArray, knots: NDArray, knot_latents: NDArray) -> NDArray:
    """The variable's values (N,) for its concept's `latents` (N, dims): the inverse of the map.

    Latents are compared along the first principal axis of `knot_latents`.
    """
    axis = np.linalg.svd(knot_latents - knot_latents.mean(axis=0, dtype=float)).Vh[0]
    if (knot_latents[-1] - knot_latents[0]) @ axis < 0:
        axis = -axis
    return interpolate_linearly(latents @ axis, np.maximum.accumulate(knot_latents @ axis), knots)
