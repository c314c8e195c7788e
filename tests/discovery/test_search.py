"""The graph search, on ground-truth factors."""

import numpy as np
import pytest
import torch

from crlkit import data, models, worlds
from crlkit.training.random_state import fork_rng


def run_search(factors, **options):
    with fork_rng(0):
        model = models.DoVAE(data.Snapshots(factors, factors), **options)
    return model.search_concepts(torch.tensor(factors).float())


@pytest.mark.parametrize("world", [worlds.Pendulum(), worlds.Flow(), worlds.Garden()])
def test_exhaustive_search_recovers_true_graph(world):
    search = run_search(world.sample(6_000), likelihood=False)
    assert (search.scm.graph.numpy() == world.graph).all()
    assert len(search.trials) == 2 ** len(world.names) - 1


def test_swaps_are_used_if_a_mechanism_is_deterministic_or_they_are_requested():
    noisy, deterministic = (world.sample(2_000) for world in (worlds.Garden(), worlds.Flow()))
    searches = run_search(noisy), run_search(deterministic), run_search(noisy, do_effect=False)
    assert [search.criterion for search in searches] == ["likelihood", "swaps", "swaps"]


def test_greedy_search_recovers_two_disconnected_graphs():
    flow, pendulum = worlds.Flow(), worlds.Pendulum()
    search = run_search(np.hstack([flow.sample(4_000, 1), pendulum.sample(4_000, 2)]))
    expected = torch.block_diag(torch.tensor(flow.graph), torch.tensor(pendulum.graph))
    assert search.scm.graph.equal(expected)
    assert len(search.trials) < 2**8 / 3


def test_independent_concepts_give_empty_graph():
    assert not run_search(np.random.default_rng(0).random((6_000, 4))).scm.graph.any()


def test_swaps_determine_selected_causes():
    flow, pendulum = worlds.Flow(), worlds.Pendulum()
    assert run_search(flow.sample(6_000), swaps=False).best_trial.causes != (0, 3)

    class NoOpDoEffectVAE(models.DoVAE):
        do_effect = staticmethod(lambda z, effects, layer: z)

    factors = pendulum.sample(2_000)
    model = NoOpDoEffectVAE(data.Snapshots(factors, factors))
    search = model.search_concepts(torch.tensor(factors).float())
    assert search.trials[0, 1].terms["do-effect"] == pytest.approx(0.2)
