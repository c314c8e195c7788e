"""How well each set of parents explains each variable, under five models of its noise.

With e for noise that is independent of the parents, four models are w(y) = f(parents) + e: w is the
identity (additive), or one of three monotonic warps (post-nonlinear). The fifth is
y = f(parents) + s(parents) e (location-scale). The density of e is a histogram.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.special import entr, ndtri

# In nats, for the models in the order above. A flexible one fits a wrong direction almost as well.
MODEL_PENALTIES = (0.0, 0.01, 0.01, 0.01, 0.02)
MEAN_RIDGE, SCALE_RIDGE = 5e-4, 1e-2
MIN_RELATIVE_SCALE = 0.2
HISTOGRAM_RANGE = 5.0  # in standard deviations, on each side
MAX_BIN_COUNT, PROBABILITY_BIN_COUNT = 80, 24
COSINE_COUNT = 9  # basis functions of each parent's rank


@dataclass(frozen=True)
class MechanismFit:
    """The fit of all K variables on one set of parents. The first axis is the noise model."""

    noise: Tensor  # (5, K, N)
    costs: Tensor  # (5, K): nats per row, relative to having no parents, with the penalties
    asymmetry: Tensor  # (5, K): the entropy that the noise would gain by being symmetrized


class MechanismScorer:
    """Fits mechanisms to `z` (N, K), in which the columns of `binary_mask` have two values."""

    def __init__(self, z: Tensor, binary_mask: Tensor) -> None:
        self.row_count, self.k = z.shape
        self.binary_mask, is_binary = binary_mask, binary_mask[:, None]
        self.bin_count = min(MAX_BIN_COUNT, 2 * int(self.row_count**0.5))
        self.z = _standardize(z.T.contiguous())  # (K, N)
        ranks = (self.z.argsort(1).argsort(1) + 0.5) / self.row_count
        normal_scores = ndtri(ranks).where(~is_binary, self.z)
        self.targets = torch.cat([self.z, *_compute_warps(self.z)])
        self._create_basis(ranks.where(~is_binary, 0.1 + 0.8 * (self.z > 0)), normal_scores)
        # Each target's own entropy. A histogram would misjudge a skewed one, so it is that of the
        # normal scores, plus the mean log-derivative of the map from those.
        spacing = max(1, self.row_count // 200)
        sorted_values = torch.cat([normal_scores, self.targets]).sort(dim=1).values
        gaps = (sorted_values[:, spacing:] - sorted_values[:, :-spacing] + 1e-6).log().mean(1)
        gaps = gaps.view(-1, self.k)
        entropy = self._estimate_entropy(normal_scores)[0] + gaps[1:] - gaps[0]
        self.marginal_entropy = torch.cat([entropy, entropy[:1]])  # (5, K)

    def _create_basis(self, ranks: Tensor, normal_scores: Tensor) -> None:
        """Functions of each variable, and products for each pair, with their Gram matrix."""
        frequencies = torch.arange(1, COSINE_COUNT + 1)[:, None]
        cosines = (torch.pi * ranks[:, None] * frequencies).cos() * 1.4 / frequencies**0.5
        tails = [2 * (sign * normal_scores - 1.3).relu().square() for sign in (1, -1)]
        singles = torch.cat([torch.stack([self.z, normal_scores, *tails], dim=1), cosines], dim=1)
        factors = torch.cat([normal_scores[:, None], cosines[:, 1:4]], dim=1)
        groups: dict[tuple[int, ...], Tensor] = {(): torch.ones(1, self.row_count)}
        groups |= {(i,): singles[i] for i in range(self.k)}
        for i, j in combinations(range(self.k), 2):
            groups[i, j] = 0.4 * (factors[i, :, None] * factors[j]).flatten(0, 1)
        self.basis = torch.cat(list(groups.values()))
        self.gram = (self.basis @ self.basis.T).double() / self.row_count
        self.input_masks = np.repeat(
            [np.isin(range(self.k), inputs) for inputs in groups], [*map(len, groups.values())], 0
        )

    def fit(self, parents: tuple[int, ...]) -> MechanismFit:
        """Fit each variable on `parents`. Ignore the results for the parents themselves."""
        is_excluded = self.input_masks[:, ~np.isin(range(self.k), parents)].any(axis=1)
        indices = torch.from_numpy(np.flatnonzero(~is_excluded))
        basis, gram = self.basis[indices], self.gram[indices][:, indices]
        inverses = [(gram + r * torch.eye(len(gram))).inverse() for r in (MEAN_RIDGE, SCALE_RIDGE)]

        def regress(y: Tensor, inverse: Tensor) -> Tensor:
            return (y @ basis.T / self.row_count) @ inverse.float() @ basis

        predictions = regress(self.targets, inverses[0])
        residuals = self.targets - predictions
        additive = residuals[: self.k]
        magnitudes = additive.abs() / (additive.abs().mean(dim=1, keepdim=True) + 1e-9)
        scales = (1 + regress(magnitudes - 1, inverses[1])).clamp(min=MIN_RELATIVE_SCALE)
        noise = torch.cat([residuals, additive / scales])
        entropy, asymmetry = (values.view(-1, self.k) for values in self._estimate_entropy(noise))
        entropy[-1] += scales.log().mean(dim=1)
        costs = entropy - self.marginal_entropy
        costs += torch.tensor(MODEL_PENALTIES)[:, None]
        for j in self.binary_mask.nonzero()[:, 0].tolist():
            costs[:, j] = -_estimate_information(self.z[j] > 0, predictions[j])
        # Akaike's correction for fitting and scoring on the same rows, in its small-sample form.
        mean_dof, scale_dof = (float((inverse * gram).sum()) for inverse in inverses)
        dof = mean_dof + torch.tensor([0, 0, 0, 0, scale_dof])[:, None]
        costs += dof / (self.row_count - dof).clamp(min=1)
        if not parents:
            costs[0], costs[1:] = 0, torch.inf
        return MechanismFit(noise.unflatten(0, (-1, self.k)), costs, asymmetry * ~self.binary_mask)

    def _estimate_entropy(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """The entropy of each row of centered `values`, and its increase if it is symmetrized."""
        count = self.bin_count
        widths = (values.std(dim=1) + 1e-6) * 2 * HISTOGRAM_RANGE / count
        bins = (values / widths[:, None] + count / 2).clamp_(0, count - 1).long()
        bins += count * torch.arange(len(values))[:, None]
        histograms = bins.flatten().bincount(minlength=count * len(values)).view(-1, count)
        frequencies = histograms / self.row_count
        entropy = entr(frequencies).sum(dim=1)
        return entropy + widths.log(), entr((frequencies + frequencies.flip(1)) / 2).sum(
            1
        ) - entropy


def _standardize(rows: Tensor) -> Tensor:
    return (rows - rows.mean(dim=1, keepdim=True)) / (rows.std(dim=1, keepdim=True) + 1e-6)


def _compute_warps(z: Tensor) -> list[Tensor]:
    """Monotonic functions of the rows of `z`, which undo skew, saturation and heavy tails."""
    low, high = z.aminmax(dim=1, keepdim=True)
    fractions = 0.05 + 0.9 * (z - low) / (high - low + 1e-6)
    has_right_tail = z.pow(3).mean(dim=1, keepdim=True) > 0
    logarithms = fractions.log().where(has_right_tail, -(1 - fractions).log())
    return [_standardize(rows) for rows in (logarithms, fractions.logit(), (2 * z).asinh())]


def _estimate_information(is_positive: Tensor, predictions: Tensor) -> Tensor:
    """The mutual information of a binary variable and its binned `predictions`, in nats."""
    count = min(PROBABILITY_BIN_COUNT, int(len(predictions) ** 0.5 / 3) + 1)
    low, high = predictions.aminmax()
    bins = ((predictions - low) / (high - low + 1e-9) * count).long().clamp(max=count - 1)
    joint = (2 * bins + is_positive).bincount(minlength=2 * count).view(-1, 2) / len(bins)
    return entr(joint.sum(0)).sum() + entr(joint.sum(1)).sum() - entr(joint).sum()
