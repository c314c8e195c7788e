"""Selecting the held-out data to score on."""

import numpy as np
from numpy.typing import NDArray

from crlkit.data import Snapshots
from crlkit.evaluation.arguments import check_source
from crlkit.metrics.samples import MIN_ROWS
from crlkit.worlds import CausalWorld, World

MAX_ROWS = 25_000  # of held-out data; more rows would only increase the run time


def get_held_out_data(source: World | Snapshots, n: int | None = None, seed: int = 0) -> Snapshots:
    """Return `n` new samples of a world, or `source` itself if it is data with factors."""
    check_source(source)
    if n is None:  # under independence, R² has a much higher variance for an angle
        n = 25_000 if any(variable.kind == "angle" for variable in source.variables) else 10_000
    if isinstance(source, CausalWorld):  # the observational distribution, as in training
        return source.snapshots(n, seed, held_out=True)
    data = source if isinstance(source, Snapshots) else source.independent(n, seed)
    if data.factors is None:
        raise ValueError("Scoring needs the true factors; source.factors is None.")
    if len(data) <= MAX_ROWS or data is not source:
        return data
    return data.take(np.sort(sample_rows(data, seed)))


def sample_rows(data: Snapshots, seed: int) -> NDArray[np.intp]:
    """Sample up to `MAX_ROWS` row indices: only fully labelled ones, if there are enough."""
    rows = np.arange(len(data))
    if data.factors is not None:
        labelled_rows = rows[np.isfinite(data.factors).all(axis=1)]
        rows = labelled_rows if len(labelled_rows) >= MIN_ROWS else rows
    return np.random.default_rng(seed).permutation(rows)[:MAX_ROWS]  # data files are often sorted
