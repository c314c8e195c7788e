"""Comparison of a predicted graph with the ground truth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crlkit._internal.names import get_column_names
from crlkit._internal.validation import as_bits
from crlkit.data.frames import order_graph


@dataclass(frozen=True)
class GraphScores:
    """Scores of a predicted graph."""

    shd: int  # structural Hamming distance: the number of edges to add, remove or reverse
    tpr: float  # true positive rate: the fraction of true edges that are predicted
    fdr: float  # false discovery rate: the fraction of predicted edges that are false


def compare_graphs(
    predicted_graph: ArrayLike, true_graph: ArrayLike, temporal: bool = True
) -> GraphScores:
    """Compare two adjacency matrices (K, K). Two DataFrames are matched by name.

    In a `temporal` graph, i → j and j → i are separate edges. In an instantaneous graph they are
    one edge, and a reversed edge counts as one error.

    >>> compare_graphs([[1, 1], [0, 0]], [[1, 0], [0, 1]])
    GraphScores(shd=2, tpr=0.5, fdr=0.5)
    >>> compare_graphs([[0, 1], [0, 0]], [[0, 0], [1, 0]], temporal=False).shd
    1
    """
    names = get_column_names(true_graph) or get_column_names(predicted_graph) or ()
    predicted = as_bits(order_graph(predicted_graph, names), "predicted_graph")
    true = as_bits(order_graph(true_graph, names), "true_graph")
    if predicted.shape != true.shape:
        raise ValueError(
            "predicted_graph and true_graph must have the same shape; "
            f"got {predicted.shape} and {true.shape}."
        )
    tpr = (predicted & true).sum() / true.sum() if true.any() else 1
    fdr = (predicted & ~true).sum() / max(int(predicted.sum()), 1)
    mismatches = predicted != true
    if not temporal:
        mismatches = np.triu(mismatches | mismatches.T)
    return GraphScores(int(mismatches.sum()), float(tpr), float(fdr))
