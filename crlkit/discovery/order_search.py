"""Exact search over all DAGs, by dynamic programming over subsets (Silander and Myllymäki, 2006).

A graph's cost is a sum over its variables. Each term depends on the variable's parents, and may
depend on the set of all the variables that precede it. A set is an integer, with a bit for each.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

MAX_PARENTS = 4
# Whether two variables are adjacent is estimated this many times as precisely as the direction.
ADJACENCY_PRECISION = 3


def list_parent_sets(k: int) -> list[tuple[int, ...]]:
    """Every set of up to `MAX_PARENTS` of `k` variables but that of all, starting with no parents.

    >>> list_parent_sets(2)
    [(), (0,), (1,)]
    """
    sizes = range(min(MAX_PARENTS, k - 1) + 1)
    return [parents for size in sizes for parents in combinations(range(k), size)]


def list_subset_masks(k: int) -> NDArray[np.bool_]:
    """(2**k, k), in which row s marks the members of the set s."""
    return (np.arange(2**k)[:, None] >> np.arange(k)) & 1 > 0


class OrderSearch:
    """Minimizes the sum of `costs`: [parent set, child], or [predecessors, parent set, child].

    The parent sets are those of `list_parent_sets`.
    """

    def __init__(self, costs: NDArray) -> None:
        self.k = k = costs.shape[-1]
        self.masks, self.bits = list_subset_masks(k), 1 << np.arange(k)
        self.parent_masks = np.array([np.isin(range(k), p) for p in list_parent_sets(k)])
        is_invalid = (~self.masks @ self.parent_masks.T)[..., None] | self.masks[:, None]
        self.costs = np.where(is_invalid, np.inf, costs.astype(np.float32))
        self.best_costs = self.costs.min(axis=1)  # [predecessors, child]
        # The lowest cost of the members of each set as a prefix of the order, and of the others.
        self.prefix_costs, self.suffix_costs = np.zeros((2, 2**k))
        for subset in range(1, 2**k):
            self.prefix_costs[subset] = self._compute_last_variable_costs(subset).min()
        for subset in reversed(range(2**k - 1)):
            next_costs = self.best_costs[subset] + self.suffix_costs[subset | self.bits]
            self.suffix_costs[subset] = next_costs.min()

    def _compute_last_variable_costs(self, subset: int) -> NDArray:
        """The cost (K,) of ordering `subset` with each variable last; infinite for non-members."""
        previous = subset ^ self.bits
        return self.prefix_costs[previous] + self.best_costs[previous, range(self.k)]

    def find_best_graph(self) -> NDArray[np.bool_]:
        """The adjacency matrix (K, K) of lowest cost."""
        graph, subset = np.zeros((self.k, self.k), dtype=bool), 2**self.k - 1
        while subset:
            child = int(self._compute_last_variable_costs(subset).argmin())
            subset ^= 1 << child
            graph[:, child] = self.parent_masks[self.costs[subset, :, child].argmin()]
        return graph

    def compute_edge_costs(self) -> tuple[NDArray, NDArray]:
        """The lowest cost (K, K) of a graph with i → j, and of one with no edge between i and j."""
        subsets = np.arange(2**self.k)[:, None]
        other_costs = self.prefix_costs[:, None] + self.suffix_costs[subsets | self.bits]
        totals = self.costs + other_costs[:, None].astype(np.float32)
        with_edge, without_edge = np.empty((2, self.k, self.k))
        for i in range(self.k):
            costs = totals[self.masks[:, i]].min(axis=0)  # [parent set, child], with i earlier
            with_edge[i] = costs[self.parent_masks[:, i]].min(axis=0, initial=np.inf)
            without_edge[i] = costs[~self.parent_masks[:, i]].min(axis=0)
        return with_edge, np.minimum(without_edge, without_edge.T)

    def compute_confidence(self, tolerance: float) -> NDArray:
        """The confidence (K, K) in each edge, if costs that differ by `tolerance` are a near tie.

        It is the confidence that i and j are adjacent, times that in the direction i → j. Each is
        a logistic function of how much the best graph without that property costs more.
        """
        with_edge, without_edge = (np.nan_to_num(c, posinf=0) for c in self.compute_edge_costs())
        adjacency_margins = without_edge - np.minimum(with_edge, with_edge.T)
        adjacency = expit(ADJACENCY_PRECISION * adjacency_margins / tolerance)
        return adjacency * expit((with_edge.T - with_edge) / tolerance) * (1 - np.eye(self.k))
