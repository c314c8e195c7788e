"""Graph search: swap interventions select the causes, and residual tests select the parents."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from crlkit.discovery.kernel_tests import RESIDUAL_STD_FLOOR, KernelTwoSampleTest
from crlkit.discovery.order_search import OrderSearch, list_parent_sets, list_subset_masks
from crlkit.discovery.structural_model import AdditiveNoiseSCM, ParentSets

type Swap = Callable[[Tensor, Tensor, Callable[[Tensor], Tensor]], Tensor]  # (z, mask, layer)

MAX_EXHAUSTIVE_CONCEPTS = 5  # with more concepts than this, the search over causes is greedy
BEAM_WIDTH = 8  # partial graphs that the beam search keeps
DO_EFFECT_MARGIN = 0.1  # the two-sample statistic that a swapped effect should reach


@dataclass(frozen=True)
class Trial:
    """One candidate set of causes, with its best parent sets and its cost terms."""

    causes: tuple[int, ...]
    parent_sets: ParentSets
    terms: dict[str, float]

    @property
    def cost(self) -> float:
        """The sum of `terms`, which the search minimizes."""
        return sum(self.terms.values())


@dataclass(frozen=True)
class SwapConfig:
    """The options of the swap search. Each is a flag, or a weight that 0 disables."""

    residuals: bool = True  # an effect keeps its exogenous noise when its parents change
    swaps: bool = True  # select the causes by the do-operation; if False, by the likelihood
    separately: bool = True  # do-cause swaps one cause at a time
    do_effect: bool = True  # penalize a swapped effect that the two-sample test does not detect
    independence: bool = True  # select parents by the residuals' HSIC; if False, by their variance
    sparsity: float = 0.04  # penalty per edge
    shallowness: float = 0.02  # additional penalty per edge that starts at an effect


class SwapSearch:
    """Evaluates sets of causes for the concept values `z` (N, K), with N even.

    `trials` has every evaluated candidate in order, and `best_trial` is the one of lowest cost.
    With many concepts, `initial_graph` is the starting point, and limits the larger parent sets.
    """

    def __init__(
        self,
        z: Tensor,
        scm: AdditiveNoiseSCM,
        config: SwapConfig,
        do_cause: Swap,
        do_effect: Swap,
        initial_graph: NDArray[np.bool_],
    ) -> None:
        self.config, self.k, self.initial_graph = config, z.shape[1], initial_graph
        self.do_cause, self.do_effect = do_cause, do_effect
        self.scm, self.binary_mask = copy.deepcopy(scm), scm.binary_mask
        z = z.unflatten(0, (-1, 2))  # the kernel test's two splits
        mean, std = z.mean((0, 1)), z.std((0, 1)) + 1e-6
        self.z = (z - mean) / std
        self.scm.mean.zero_()
        self.scm.std.fill_(1)
        self.scm.levels[self.binary_mask] = ((scm.levels.T - mean) / std).T[self.binary_mask]
        self.kernel_test = KernelTwoSampleTest(self.z)
        self.candidate_parents = list(filter(self._is_candidate, list_parent_sets(self.k)[1:]))
        self._precompute_statistics()
        self.trials: dict[tuple[int, ...], Trial] = {}
        self.best_trial = self._search_causes()

    def _is_candidate(self, parents: tuple[int, ...]) -> bool:
        """With many concepts, over two parents must be neighbors of one in `initial_graph`."""
        is_adjacent = (self.initial_graph | self.initial_graph.T)[:, parents]
        is_cheap = self.k <= MAX_EXHAUSTIVE_CONCEPTS or len(parents) <= 2
        return is_cheap or bool(is_adjacent.all(axis=1).any())

    def compute_confidence(self) -> NDArray:
        """The confidence (K, K) in each edge, from the residuals' HSIC and `sparsity` alone."""
        statistics = dict(zip(self.candidate_parents, self.hsic, strict=True))
        statistics[()] = self.kernel_test.compute_hsic(self.z, self.binary_mask).numpy()
        parent_sets, masks = list_parent_sets(self.k), list_subset_masks(self.k)
        costs = np.full((len(masks), len(parent_sets), self.k), np.inf, np.float32)
        for index, parents in enumerate(parent_sets):
            if parents in statistics:
                costs[:, index] = masks @ statistics[parents].T + self.config.sparsity * len(
                    parents
                )
        return OrderSearch(costs).compute_confidence(tolerance=self.z[..., 0].numel() ** -0.5)

    def _precompute_statistics(self) -> None:
        """Regress each concept on each candidate parent set, and apply do-effect to each, once."""
        self.parent_masks = np.array(
            [np.isin(range(self.k), parents) for parents in self.candidate_parents]
        )
        self.ridge_weights, self.exogenous_noise, self.gaussian_nll, hsic = {}, {}, {}, []
        # Random quantiles give the inferred noise of a binary concept its uniform marginal.
        quantiles = torch.rand(self.z.shape, generator=torch.Generator().manual_seed(0))
        for parents in self.candidate_parents:
            self.ridge_weights[parents], residuals = self.scm.fit_ridge(self.z, parents)
            noise = self.scm.compute_noise(self.z, self.z - residuals, quantiles)
            self.exogenous_noise[parents] = noise.where(self.binary_mask, residuals)
            std = (residuals.var((0, 1)) + RESIDUAL_STD_FLOOR**2).sqrt()
            self.gaussian_nll[parents] = (std / (1 + RESIDUAL_STD_FLOOR**2) ** 0.5).log().numpy()
            hsic.append(self.kernel_test.compute_hsic(residuals / std, self.binary_mask).numpy())
        self.hsic = np.array(hsic)  # [parent set, regressed concept, other concept]
        self.gaussian_nll_matrix = np.array(list(self.gaussian_nll.values()))
        # [j][i] is the two-sample statistic of the concepts j and i after do-effect on j.
        one_hot_masks = torch.eye(self.k, dtype=torch.bool)
        swapped = (self.do_effect(self.z, mask, lambda z: z) for mask in one_hot_masks)
        self.do_effect_scores = [self.kernel_test(z)[j] for j, z in enumerate(swapped)]

    def _search_causes(self) -> Trial:
        """Start from the empty graph, and search the sets of causes exhaustively or greedily."""
        best = self._evaluate_causes(range(self.k))
        if self.k <= MAX_EXHAUSTIVE_CONCEPTS:
            return self._select_best_trial(reversed(list(_iterate_subsets(self.k, self.k))), best)
        initial_causes = np.flatnonzero(~self.initial_graph.any(axis=0)).tolist()
        best = self._select_best_trial([initial_causes], best)
        while True:
            causes, effects = set(best.causes), set(range(self.k)).difference(best.causes)
            trial = self._select_best_trial((causes ^ {i} for i in range(self.k)), best)
            if trial is best:
                exchanges = (causes ^ {i, j} for i in causes for j in effects)
                trial = self._select_best_trial(exchanges, best)
            if trial is best:
                return best
            best = trial

    def _select_best_trial(self, candidates: Iterable[Iterable[int]], best: Trial) -> Trial:
        trials = [best, *map(self._evaluate_causes, filter(None, candidates))]
        return min(trials, key=lambda trial: trial.cost)

    def _evaluate_causes(self, candidate: Iterable[int]) -> Trial:
        causes = tuple(sorted(candidate))
        if causes not in self.trials:
            graph_cost, parent_sets = self._search_parent_sets(causes)
            if self.config.swaps:
                terms = {
                    "do-cause": self._compute_do_cause_cost(causes, parent_sets),
                    "do-effect": self.config.do_effect * self._compute_do_effect_cost(parent_sets),
                }
            else:  # the Gaussian negative log-likelihood replaces the do-operation
                nll = sum(self.gaussian_nll[parents][child] for child, parents in parent_sets)
                terms = {"misfit": float(nll)}
            self.trials[causes] = Trial(causes, parent_sets, terms | {"wiring": graph_cost})
        return self.trials[causes]

    def _compute_do_cause_cost(self, causes: tuple[int, ...], parent_sets: ParentSets) -> float:
        """Swap each cause, recompute its descendants, and sum the two-sample statistics.

        Swapping a true cause leaves the joint distribution unchanged, so its statistic is near 0.
        """
        weights = [self.ridge_weights[parents][child] for child, parents in parent_sets]
        self.scm.set_graph(parent_sets, weights)
        noise = torch.zeros_like(self.z) + self.binary_mask / 2
        if self.config.residuals:
            for child, parents in parent_sets:
                noise[..., child] = self.exogenous_noise[parents][..., child]
        cost = 0.0
        for swapped in [(cause,) for cause in causes] if self.config.separately else [causes]:
            affected = set(swapped)
            for child, parents in parent_sets:
                if affected.intersection(parents):
                    affected.add(child)
            layer = partial(self.scm, exogenous_noise=noise, fixed=set(range(self.k)) - affected)
            mask = torch.isin(torch.arange(self.k), torch.tensor(swapped))
            cost += float(self.kernel_test(self.do_cause(self.z, mask, layer)).max())
        return cost

    def _compute_do_effect_cost(self, parent_sets: ParentSets) -> float:
        """A hinge loss on each swapped effect's largest two-sample statistic with a parent."""
        scores = (self.do_effect_scores[child][list(parents)] for child, parents in parent_sets)
        return sum(max(0, DO_EFFECT_MARGIN - float(score.max())) for score in scores)

    def _search_parent_sets(self, causes: tuple[int, ...]) -> tuple[float, ParentSets]:
        """Beam search that adds one effect at a time. Return the best cost and its parent sets.

        An effect's residual should be independent of every concept before it in the causal order.
        Each edge has a penalty, which is higher if the edge starts at another effect.
        """
        concepts, config = range(self.k), self.config
        beam: dict[frozenset[int], tuple[float, tuple]] = {frozenset(causes): (0.0, ())}
        for _ in range(self.k - len(causes)):
            edge_penalties = config.sparsity + config.shallowness * ~np.isin(concepts, causes)
            parent_set_penalties = self.parent_masks @ edge_penalties
            next_beam: dict[frozenset[int], tuple[float, tuple]] = {}
            for visited, (cost, parent_sets) in beam.items():
                visited_mask = np.array([i in visited for i in concepts])
                valid_indices = np.flatnonzero(~self.parent_masks[:, ~visited_mask].any(axis=1))
                if config.independence:
                    costs = self.hsic[valid_indices] @ visited_mask
                else:
                    costs = self.gaussian_nll_matrix[valid_indices]
                costs = costs + parent_set_penalties[valid_indices, None]
                for child in set(concepts) - visited:
                    best_index = costs[:, child].argmin()
                    parents = self.candidate_parents[valid_indices[best_index]]
                    entry = cost + float(costs[best_index, child]), (*parent_sets, (child, parents))
                    key = visited | {child}
                    next_beam[key] = min(entry, next_beam.get(key, entry))
            beam = dict(sorted(next_beam.items(), key=lambda item: item[1])[:BEAM_WIDTH])
        return next(iter(beam.values()))


def _iterate_subsets(k: int, max_size: int) -> Iterable[tuple[int, ...]]:
    return (subset for size in range(1, max_size + 1) for subset in combinations(range(k), size))
