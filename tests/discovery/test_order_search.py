"""The dynamic program, against an enumeration of all orders and parent sets."""

from itertools import permutations, product

import numpy as np
import pytest

from crlkit.discovery.order_search import OrderSearch, list_parent_sets


def enumerate_graphs(costs, k):
    """Yield the cost and the adjacency matrix of each graph, for each of its orders."""
    parent_sets = list_parent_sets(k)
    for order in permutations(range(k)):
        choices = [
            [i for i, parents in enumerate(parent_sets) if set(parents) <= set(order[:position])]
            for position in range(k)
        ]
        for indices in product(*choices):
            graph, cost = np.zeros((k, k), dtype=bool), 0
            for position, (child, index) in enumerate(zip(order, indices, strict=True)):
                graph[list(parent_sets[index]), child] = True
                cost += costs[sum(1 << i for i in order[:position]), index, child]
            yield cost, graph


@pytest.mark.parametrize(("k", "seed"), [(2, 0), (3, 1), (4, 2), (4, 3)])
def test_best_graph_and_edge_costs_match_brute_force(k, seed):
    costs = np.random.default_rng(seed).normal(size=(2**k, len(list_parent_sets(k)), k))
    totals, graphs = map(np.array, zip(*enumerate_graphs(costs, k), strict=True))
    search = OrderSearch(costs)
    assert (search.find_best_graph() == graphs[totals.argmin()]).all()
    with_edge, without_edge = search.compute_edge_costs()
    for i, j in permutations(range(k), 2):
        assert with_edge[i, j] == pytest.approx(totals[graphs[:, i, j]].min(), abs=1e-5)
        is_absent = ~graphs[:, i, j] & ~graphs[:, j, i]
        assert without_edge[i, j] == pytest.approx(totals[is_absent].min(), abs=1e-5)


def test_tied_directions_share_the_confidence():
    costs = np.array([[0, 0], [np.inf, -1], [-1, np.inf]])  # no parents; {0}; {1}
    assert OrderSearch(costs).compute_confidence(0.01) == pytest.approx(0.5 - np.eye(2) / 2)


def test_one_variable_has_no_edge():
    search = OrderSearch(np.zeros((1, 1)))
    assert (search.find_best_graph().tolist(), search.compute_confidence(1)) == ([[False]], 0)
