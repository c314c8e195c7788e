"""Validation, shuffling and splitting of the latents and factors that a metric is computed on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crlkit.data import Snapshots
from crlkit.data.arrays import as_array
from crlkit.data.variables import Kind, Variable
from crlkit.nn.factor_encoding import to_radians

MIN_ROWS = 100


def prepare_samples(
    latents: ArrayLike,
    factors: ArrayLike,
    variables: Sequence[str | Variable] | None,
    seed: int,
    others: Sequence[Variable] = (),
) -> tuple[NDArray, NDArray, tuple[Variable, ...]]:
    """Validate the inputs, drop the rows with a missing factor, and shuffle the rest.

    A DataFrame of `factors` is matched to `variables` as in a dataset. Angles become radians.
    """
    z = as_array(latents).astype(float, copy=False)
    if z.ndim != 2 or not z.size or not np.isfinite(z).all():
        raise ValueError(f"latents must be finite, of shape (N, M); got shape {z.shape}.")
    data = Snapshots(z, factors, variables=variables, others=others)
    y_true = np.asarray(data.factors)
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(y_true).any(axis=1)))
    if len(rows) < MIN_ROWS:
        raise ValueError(f"Scoring needs {MIN_ROWS} rows with no missing factor; got {len(rows)}.")
    y_true = y_true[rows]
    for variable in data.variables + data.others:
        y_true[:, variable.columns] = to_radians(y_true[:, variable.columns], variable)
    return z[rows], y_true, data.variables


def split_factors(
    y_true: NDArray, variables: Sequence[Variable]
) -> list[tuple[str, NDArray, NDArray, Kind]]:
    """Return each factor's name, training split (the first N // 2 rows), test split and kind."""
    train_count = len(y_true) // 2
    factors = [
        (name, y_true[:train_count, column], y_true[train_count:, column], variable.kind)
        for variable in variables
        for name, column in zip(variable.factor_names, variable.columns, strict=True)
    ]
    for name, y_train, y_test, _ in factors:
        if np.ptp(y_train) == 0 or np.ptp(y_test) == 0:
            raise ValueError(
                f"Cannot score factor {name}: it is constant in the training or test split."
            )
    return factors


def standardize_columns(x: NDArray) -> NDArray:
    """Scale each column to mean 0 and variance 1. A constant column becomes exactly 0."""
    return (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
