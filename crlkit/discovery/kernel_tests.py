"""Kernel two-sample and independence tests, on Fourier features."""

import torch
from torch import Tensor

FEATURE_COUNT = 8  # Fourier features per variable: a cosine and a sine at each frequency
RESIDUAL_STD_FLOOR = 0.3  # much smaller standardized residuals are attributed to encoding error


class KernelTwoSampleTest:
    """Compares interventional samples with `observational` ones, for each pair of concepts.

    It is a nearest-mean classifier on products of Fourier features, so it needs no training steps.
    Samples have shape (N / 2, 2, K): the classifier is fitted on one split and scored on the other.
    The score estimates the maximum mean discrepancy (MMD), which is near 0 for equal distributions.
    """

    def __init__(self, observational: Tensor) -> None:
        self.features = compute_fourier_features(observational)
        self.moments = _compute_cross_moments(self.features, self.features)
        self.centered_features = self.features - self.features.mean(dim=0)

    def __call__(self, interventional: Tensor) -> Tensor:
        """(K, K), in which [i, j] is the MMD of the joint distribution of concepts i and j."""
        features = compute_fourier_features(interventional)
        return _estimate_block_norms(_compute_cross_moments(features, features) - self.moments)

    def compute_hsic(self, residuals: Tensor, binary_mask: Tensor) -> Tensor:
        """(K, K): the square root of the HSIC of `residuals` column i and observational concept j.

        The columns in `binary_mask` get a linear kernel, which tests only their mean, because the
        variance of a binary variable necessarily depends on its probability.
        """
        linear_features = residuals.repeat_interleave(FEATURE_COUNT, dim=-1) / FEATURE_COUNT**0.5
        features = linear_features.where(
            binary_mask.repeat_interleave(FEATURE_COUNT), compute_fourier_features(residuals)
        )
        return _estimate_block_norms(_compute_cross_moments(features, self.centered_features))


def compute_fourier_features(z: Tensor) -> Tensor:
    """Map (..., K) to (..., FEATURE_COUNT * K). Higher frequencies have lower weights."""
    frequencies = torch.arange(1, FEATURE_COUNT // 2 + 1) / 4
    angles, weights = 3 * z[..., None] * frequencies, 0.8 * torch.exp(-(frequencies**2))
    return torch.cat([weights * angles.cos(), weights * angles.sin()], dim=-1).flatten(-2)


def _compute_cross_moments(a: Tensor, b: Tensor) -> Tensor:
    """The mean outer product in each split: two inputs (N / 2, 2, F) to (2, F, F)."""
    return torch.einsum("nha,nhb->hab", a, b) / len(a)


def _estimate_block_norms(moments: Tensor) -> Tensor:
    """The Frobenius norm (K, K) of each block of `moments`, from the product of the two splits."""
    k = len(moments[0]) // FEATURE_COUNT
    products = (moments[0] * moments[1]).view(k, FEATURE_COUNT, k, FEATURE_COUNT)
    return products.sum((1, 3)).clamp(min=0).sqrt()
