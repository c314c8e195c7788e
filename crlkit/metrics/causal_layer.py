"""Metrics for concepts and their causal layer, following Zhu, Xie and AbdAlmageed (2022)."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crlkit._internal.names import get_column_names, match_names
from crlkit._internal.validation import as_bits
from crlkit.data.arrays import as_array
from crlkit.data.frames import order_graph
from crlkit.metrics.information import mic_and_tic


def f1(pos: float, neg: float) -> float:
    """The harmonic mean of Pos and 1 - Neg.

    >>> f1(0.5, 0.5), f1(0, 1)
    (0.5, 0.0)
    """
    return 2 * pos * (1 - neg) / (pos + 1 - neg) if pos > 0 else 0.0


def score_layer(
    latents: ArrayLike,
    factors: ArrayLike,
    graph: ArrayLike | None = None,
    layer: Callable[[NDArray], NDArray] = lambda latents: latents,
    blocks: Sequence[Sequence[int]] | None = None,
) -> dict[str, float]:
    """MIC and TIC of latents (N, M) with true factors (N, K); and Pos, Neg and F1 of a `layer`.

    `blocks` lists each factor's latents, by default one each. `graph` determines which factors
    are causes. *Pos* sets the effects' latents to 0 and measures how well the layer recovers them.
    *Neg* does the same for the causes, which no layer should be able to recover. DataFrames are
    matched by name: `graph` to `factors`, and without `blocks` also `latents`.

    >>> cause = np.linspace(-1, 1, 100)
    >>> factors = np.c_[cause, cause**2]
    >>> layer = lambda z: np.c_[z[:, 0], z[:, 0] ** 2]
    >>> scores = score_layer(factors, factors, [[0, 1], [0, 0]], layer)
    >>> round(scores["pos_mic"], 6), scores["neg_mic"]
    (1.0, 0.0)
    """
    latent_names, factor_names = get_column_names(latents), get_column_names(factors)
    names = factor_names or (None if blocks else latent_names) or get_column_names(graph)
    graph = order_graph(graph, names or ())
    z, y_true = (as_array(table).astype(float) for table in (latents, factors))
    if z.ndim != 2 or y_true.ndim != 2:
        raise ValueError(f"latents and factors must be 2-D; got {z.shape} and {y_true.shape}.")
    k = y_true.shape[1]
    if blocks is None:
        indices: Sequence[int] = range(z.shape[1])
        if latent_names and factor_names:
            indices = match_names(latent_names, factor_names, "latents")
        blocks = [[i] for i in indices]
    block_indices = [list(block) for block in blocks]
    if len(block_indices) != k:
        raise ValueError(f"blocks must have one entry per factor ({k}); got {len(block_indices)}.")

    def compute_mean_scores(values: NDArray, indices: NDArray) -> list[float]:
        concepts = summarize_blocks(values, block_indices)
        factor_scores = [mic_and_tic(concepts[:, [i]], y_true[:, [i]]).ravel() for i in indices]
        return np.mean(factor_scores, axis=0).tolist()

    def score_recovery(indices: NDArray) -> list[float]:
        masked = z.copy()
        masked[:, [latent for i in indices for latent in block_indices[i]]] = 0
        return compute_mean_scores(np.asarray(layer(masked)), indices)

    scores = dict(zip(["mic", "tic"], compute_mean_scores(z, np.arange(k)), strict=True))
    if graph is not None and (edges := as_bits(graph, "graph")).shape != (k, k):
        raise ValueError(f"graph must have shape ({k}, {k}) for {k} factors; got {edges.shape}.")
    if graph is not None and edges.any():
        is_effect = edges.any(axis=0)
        pos, neg = (score_recovery(np.flatnonzero(mask)) for mask in (is_effect, ~is_effect))
        for name, p, n in zip(["mic", "tic"], pos, neg, strict=True):
            scores |= {f"pos_{name}": p, f"neg_{name}": n, f"f1_{name}": f1(p, n)}
    return scores


def summarize_blocks(latents: NDArray, blocks: list[list[int]]) -> NDArray[np.float64]:
    """Project each block of `latents` (N, M) onto its first principal component: (N, blocks)."""
    parts = [latents[:, block].astype(float) for block in blocks]
    axes = [np.linalg.eigh(np.atleast_2d(np.cov(part.T))).eigenvectors[:, -1] for part in parts]
    # Not a matrix product, whose rounding may differ between rows and so break a tie.
    return np.transpose([(part * axis).sum(axis=1) for part, axis in zip(parts, axes, strict=True)])
