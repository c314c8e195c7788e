"""A graph with the confidence in its edges: as text, and for networkx."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:
    import networkx as nx

MIN_CONFIDENCE = 0.9  # below this, an edge or its direction is in doubt


def find_unoriented(graph: NDArray[np.bool_], confidence: NDArray) -> NDArray[np.bool_]:
    """Mask (K, K) of the edges of `graph` whose reverse fits the data almost as well, or better.

    >>> find_unoriented(np.tri(2, k=-1) > 0, np.array([[0, 0.4], [0.6, 0]])).tolist()
    [[False, False], [True, False]]
    """
    return graph & (confidence < MIN_CONFIDENCE * (confidence + confidence.T))


def format_edges(graph: NDArray[np.bool_], confidence: pd.DataFrame) -> str:
    """List the edges, each with its confidence if that is known."""
    names, values = confidence.index, confidence.to_numpy()
    is_unoriented, edges = find_unoriented(graph, values), []
    for i, j in np.argwhere(graph):
        note = f" ({values[i, j]:.2f}{', unoriented' if is_unoriented[i, j] else ''})"
        edges.append(f"{names[i]} → {names[j]}{'' if np.isnan(values[i, j]) else note}")
    if edges and np.isnan(values).all():
        return f"{', '.join(edges)}; confidence not estimated"
    return ", ".join(edges) or "no edges"


def create_digraph(graph: NDArray[np.bool_], confidence: pd.DataFrame) -> "nx.DiGraph":
    """Create a graph whose edges have the attributes `confidence` and `unoriented`."""
    import networkx as nx

    names, values, digraph = confidence.index, confidence.to_numpy(), nx.DiGraph()
    is_unoriented = find_unoriented(graph, values)
    digraph.add_nodes_from(names)
    for i, j in np.argwhere(graph):
        attributes = {"confidence": float(values[i, j]), "unoriented": bool(is_unoriented[i, j])}
        digraph.add_edge(names[i], names[j], **attributes)
    return digraph
