"""An additive noise model whose mechanisms are ridge regressions on random Fourier features."""

from collections.abc import Collection, Sequence
from graphlib import TopologicalSorter

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

RANDOM_FEATURE_COUNT = 192  # random Fourier features per mechanism

type ParentSets = Sequence[tuple[int, tuple[int, ...]]]  # (child, parents), in topological order


def get_parent_sets(graph: Tensor | NDArray) -> ParentSets:
    """Each effect in the adjacency matrix `graph` with its parents, in topological order."""
    columns = enumerate(graph.T.tolist())
    parents = {j: tuple(i for i, edge in enumerate(column) if edge) for j, column in columns}
    return [(j, parents[j]) for j in TopologicalSorter(parents).static_order() if parents[j]]


class AdditiveNoiseSCM(nn.Module):
    """A graph over K concepts, initially empty, and a mechanism for each effect.

    A binary concept has two `levels`. Its mechanism gives its mean, and so the probability of the
    positive level. Its exogenous noise is uniform, not additive: the concept is positive if that
    probability exceeds the noise.
    """

    frequencies: Tensor
    phases: Tensor
    graph: Tensor
    confidence: Tensor  # (K, K): in each edge, from 0 to 1; or -1 if it was not estimated
    weights: Tensor
    mean: Tensor
    std: Tensor
    binary_mask: Tensor  # (K,): whether each concept is binary
    levels: Tensor  # (K, 2): the negative and positive level of each binary concept

    def __init__(self, k: int) -> None:
        super().__init__()
        frequency_scales = torch.linspace(0.5, 3, RANDOM_FEATURE_COUNT)
        self.register_buffer("frequencies", torch.randn(k, RANDOM_FEATURE_COUNT) * frequency_scales)
        self.register_buffer("phases", 2 * torch.pi * torch.rand(RANDOM_FEATURE_COUNT))
        self.register_buffer("graph", torch.zeros(k, k, dtype=torch.bool))
        self.register_buffer("confidence", torch.full((k, k), -1.0))
        self.register_buffer("weights", torch.zeros(k, RANDOM_FEATURE_COUNT + k + 1))
        self.register_buffer("mean", torch.zeros(k))
        self.register_buffer("std", torch.ones(k))
        self.register_buffer("binary_mask", torch.zeros(k, dtype=torch.bool))
        self.register_buffer("levels", torch.zeros(k, 2))

    @property
    def parent_sets(self) -> ParentSets:
        """Each effect with its parents, in topological order."""
        return get_parent_sets(self.graph)

    def compute_features(self, z: Tensor, parents: tuple[int, ...]) -> Tensor:
        """A mechanism's regressors: random Fourier features of `parents`, their values, and 1."""
        mask = torch.isin(torch.arange(z.shape[-1]), torch.tensor(parents)).to(z)
        inputs = mask * (z - self.mean) / self.std
        cosines = (inputs @ self.frequencies / len(parents) ** 0.5 + self.phases).cos()
        intercept = torch.ones_like(z[..., :1])
        return torch.cat([cosines * (2 / RANDOM_FEATURE_COUNT) ** 0.5, inputs, intercept], dim=-1)

    def fit_ridge(self, z: Tensor, parents: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        """Regress each concept in `z` (..., K) on `parents`. Return the weights and residuals."""
        features = self.compute_features(z, parents)
        x, y = features.flatten(0, -2), z.flatten(0, -2)
        weights = torch.linalg.solve(x.T @ x + 1e-5 * len(x) * torch.eye(x.shape[1]), x.T @ y).T
        return weights, z - features @ weights.T

    def fit(self, z: Tensor, parent_sets: ParentSets) -> None:
        """Set the graph to `parent_sets`, and fit its mechanisms to `z` (N, K)."""
        self.mean.copy_(z.mean(dim=0))
        self.std.copy_(z.std(dim=0) + 1e-6)
        weights = [self.fit_ridge(z, parents)[0][child] for child, parents in parent_sets]
        self.set_graph(parent_sets, weights)

    def set_graph(self, parent_sets: ParentSets, weights: Sequence[Tensor]) -> None:
        """Set the graph to `parent_sets`, with one row of mechanism `weights` for each effect."""
        self.graph.zero_()
        for (child, parents), row in zip(parent_sets, weights, strict=True):
            self.graph[parents, child], self.weights[child] = True, row

    def set_binary(self, index: int, levels: Tensor) -> None:
        """Declare that concept `index` is binary, with the negative and positive `levels` (2,)."""
        self.binary_mask[index], self.levels[index] = True, levels

    def to_probability(self, z: Tensor) -> Tensor:
        """Map `z` (..., K) linearly from its two levels to 0 and 1, clamped to exclude both."""
        negative, positive = self.levels.T
        return ((z - negative) / (positive - negative + 1e-9)).clamp(1e-3, 1 - 1e-3)

    def round_binary_concepts(self, z: Tensor) -> Tensor:
        """Round each binary concept in `z` (..., K) to its nearest level."""
        negative, positive = self.levels.T
        return positive.where(self.to_probability(z) > 0.5, negative).where(self.binary_mask, z)

    def compute_noise(self, z: Tensor, predicted: Tensor, quantile: Tensor | float = 0.5) -> Tensor:
        """The exogenous noise of `z` (..., K), given the values `predicted` from the parents.

        A binary value only bounds its uniform noise: below the probability if it is positive, and
        above it otherwise. `quantile`, from 0 to 1, selects a point in that interval.
        """
        probability = self.to_probability(predicted)
        uniform_noise = torch.where(
            self.to_probability(z) > 0.5, quantile * probability, 1 - quantile * (1 - probability)
        )
        return uniform_noise.where(self.binary_mask, z - predicted)

    def estimate_noise(self, z: Tensor) -> Tensor:
        """Abduction: the exogenous noise (..., K) of each effect, given its parents in `z`."""
        predicted, rounded = z.clone(), self.round_binary_concepts(z)
        for child, parents in self.parent_sets:
            predicted[..., child] = self.compute_features(rounded, parents) @ self.weights[child]
        return self.compute_noise(z, predicted)

    def forward(
        self, z: Tensor, exogenous_noise: Tensor | None = None, fixed: Collection[int] = ()
    ) -> Tensor:
        """Compute each effect that is not in `fixed` from its parents and any `exogenous_noise`."""
        is_binary = self.binary_mask.tolist()
        z = self.round_binary_concepts(z) if any(is_binary) else z.clone()
        for child, parents in self.parent_sets:
            if child not in fixed:
                z[..., child] = self.compute_features(z, parents) @ self.weights[child]
                if exogenous_noise is not None and is_binary[child]:
                    negative, positive = self.levels[child]
                    is_positive = self.to_probability(z)[..., child] > exogenous_noise[..., child]
                    z[..., child] = positive.where(is_positive, negative)
                elif exogenous_noise is not None:
                    z[..., child] += exogenous_noise[..., child]
        return z
