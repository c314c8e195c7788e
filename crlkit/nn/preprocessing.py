"""Fixed transforms between images and network inputs, fitted to the training data."""

from math import prod

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

IDENTICAL_IMAGES_MESSAGE = "The images are all the same; expected at least 2 distinct images."
MAX_LOW_RANK_RESIDUAL = 0.002  # as a fraction of the signal


def to_uint8(x: Tensor) -> Tensor:
    """Round `x` and clamp it to the pixel range [0, 255]."""
    return x.round().clamp(0, 255).to(torch.uint8)


def check_distinct_images(images: NDArray) -> None:
    """Raise ValueError if all of `images` are equal."""
    if all((image == images[0]).all() for image in images):
        raise ValueError(IDENTICAL_IMAGES_MESSAGE)


def is_low_rank(images: NDArray) -> bool:
    """Return whether 64 principal components explain `images` (N, H, W, C), apart from noise."""
    sample_count = min(2_000, max(256, 2**23 // images[0].size))
    x = torch.from_numpy(images[:: len(images) // sample_count + 1].astype("float32"))
    x -= x.mean(dim=0)
    with torch.random.fork_rng([]):
        basis = torch.svd_lowrank(x.flatten(1), q=min(64, len(x), x[0].numel()), niter=2)[2]
    residuals = x - (x.flatten(1) @ basis @ basis.T).view_as(x)
    # The covariance of neighboring pixels measures signal only, since sensor noise is independent.
    residual_signal, signal = (
        (v[:, 1:] * v[:, :-1]).sum() + (v[:, :, 1:] * v[:, :, :-1]).sum() for v in (residuals, x)
    )
    return bool(residual_signal <= MAX_LOW_RANK_RESIDUAL * signal.abs())


class Standardizer(nn.Module):
    """Scales images to [-1, 1], or each column of feature vectors to mean 0 and variance 1."""

    mean: Tensor
    std: Tensor
    is_fitted: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.is_image = len(shape) > 1
        self.register_buffer("mean", torch.zeros(1 if self.is_image else shape))
        self.register_buffer("std", torch.ones_like(self.mean))
        self.register_buffer("is_fitted", torch.tensor(False))

    def fit(self, images: NDArray) -> None:
        """Set `mean` and `std` from `images` (N, *shape), unless they are already fitted."""
        check_distinct_images(images)
        if not self.is_fitted:
            statistics = (127.5, 127.5) if self.is_image else (images.mean(0), images.std(0))
            mean, std = map(torch.tensor, statistics)
            self.mean.copy_(mean)
            self.std.copy_(std.where(std > 0, 1))
            self.is_fitted.fill_(True)

    def forward(self, images: Tensor) -> Tensor:
        return images.to(self.mean.dtype, copy=True).sub_(self.mean).div_(self.std)

    def inverse(self, x: Tensor) -> Tensor:
        """Map `x` back to the input format: uint8 images or float feature vectors."""
        x = x * self.std + self.mean
        return to_uint8(x) if self.is_image else x


class PCAProjection(nn.Module):
    """Projects images onto their leading principal components: a frozen linear input layer.

    The features are scaled to a total variance of `variance`. Squared error between features is
    proportional to squared error between images, excluding the discarded components.
    """

    mean: Tensor
    scale: Tensor
    basis: Tensor
    is_fitted: Tensor

    def __init__(
        self, shape: tuple[int, ...], components: int, variance: float, standardize: bool = True
    ) -> None:
        super().__init__()
        self.shape, self.variance = shape, variance
        self.standardize = standardize and len(shape) == 1
        self.out_features = min(components, prod(shape))
        self.register_buffer("mean", torch.zeros(prod(shape)))
        self.register_buffer("scale", torch.ones(prod(shape)))
        self.register_buffer("basis", torch.zeros(prod(shape), self.out_features))
        self.register_buffer("is_fitted", torch.tensor(False))

    def fit(self, images: NDArray) -> None:
        """Fit the components to at most 4,000 of `images`, unless they are already fitted."""
        if self.is_fitted:
            return
        sample_count = min(4_000, max(256, 2**24 // len(self.mean)))
        indices = torch.randperm(len(images))[:sample_count].numpy()
        x = torch.from_numpy(images[indices]).flatten(1).float()
        mean, std = x.mean(0), x.std(0)
        is_varying = x.amax(0) > x.amin(0)
        if not is_varying.any():
            raise ValueError(IDENTICAL_IMAGES_MESSAGE)
        # All pixels have the same unit, but the columns of a feature vector may not.
        column_scale = std.where(is_varying, 1) if self.standardize else torch.ones_like(std)
        x = (x - mean) / column_scale
        _, _, basis = torch.svd_lowrank(x, q=min(self.out_features, len(x)), niter=3)
        self.mean.copy_(mean)
        self.scale.copy_(column_scale * ((x @ basis).var(0).sum() / self.variance).sqrt())
        self.basis[:, : basis.shape[1]] = basis
        self.is_fitted.fill_(True)

    def forward(self, images: Tensor) -> Tensor:
        return (images.flatten(1) - self.mean).div_(self.scale) @ self.basis

    def inverse(self, features: Tensor) -> Tensor:
        """Map `features` back to the input format: uint8 images or float feature vectors."""
        x = (features @ self.basis.T * self.scale + self.mean).view(-1, *self.shape)
        return x if len(self.shape) == 1 else to_uint8(x)
