"""Pixel selection, normalization and the reconstruction loss of the concept models."""

from math import prod

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import softplus

from crlkit.nn.preprocessing import check_distinct_images, to_uint8

FEATURE_NOISE_STD = 0.1  # of the Gaussian likelihood of standardized feature vectors
REFERENCE_PIXEL_COUNT = 32 * 32  # larger images are downweighted, or they would dominate the labels
TILES_PER_SIDE = 8  # of the grid that defines the groups of the sparsity penalty
MAX_LOGIT = 20  # larger magnitudes change no pixel, and cause denormals, which are slow on a CPU


def count_varying_pixels(images: NDArray) -> int:
    """The number of values per image that are not constant across `images`."""
    check_distinct_images(images)
    return int((images.max(axis=0) > images.min(axis=0)).sum())


class PixelLikelihood(nn.Module):
    """Models the `pixel_count` values of highest variance. The others are a constant background.

    Each value is min-max normalized over the training images, so that the decoder's sigmoid can
    saturate on both foreground and background, whatever their colors. Convolutions share weights
    across positions, so they use `fixed_range`: every pixel is normalized from 0 to 255.
    """

    indices: Tensor
    background: Tensor
    minimum: Tensor
    value_range: Tensor
    mean: Tensor
    std: Tensor
    tile_indices: Tensor
    is_fitted: Tensor

    def __init__(self, shape: tuple[int, ...], pixel_count: int, fixed_range: bool = False) -> None:
        super().__init__()
        self.shape, self.is_image = shape, len(shape) > 1
        self.pixel_weight = min(1, REFERENCE_PIXEL_COUNT / prod(shape[:2]))
        self.register_buffer("indices", torch.arange(pixel_count))
        self.register_buffer("background", torch.zeros(prod(shape)))
        fixed_statistics = {"minimum": 0.0, "value_range": 255.0, "mean": 127.5, "std": 64.0}
        for name, value in fixed_statistics.items():
            self.register_buffer(name, torch.full([pixel_count], value if fixed_range else 0.0))
        self.register_buffer("is_fitted", torch.tensor(fixed_range))
        tile_indices = torch.arange(prod(shape))  # features have no spatial layout: one tile each
        if self.is_image:
            rows, columns = (torch.arange(size) * TILES_PER_SIDE // size for size in shape[:2])
            tile_indices = (TILES_PER_SIDE * rows[:, None] + columns).repeat_interleave(shape[2])
        self.tile_count = int(tile_indices.max()) + 1
        self.register_buffer("tile_indices", tile_indices, persistent=False)

    def fit(self, images: NDArray) -> None:
        """Select the pixels of `images` and estimate their statistics, unless already fitted."""
        check_distinct_images(images)
        if self.is_fitted:
            return
        minimum, maximum = (
            torch.tensor(bound.ravel()).float() for bound in (images.min(0), images.max(0))
        )
        rows = torch.randperm(len(images))[: max(256, 2**24 // len(minimum))]
        x = torch.from_numpy(images[rows.numpy()]).flatten(1).float()
        mean, std = x.mean(0), x.std(0, correction=0)
        indices = (std + (maximum > minimum)).topk(len(self.indices)).indices.sort().values
        # Pixels share one scale. The columns of a feature vector may have different units.
        scale = std[indices].norm() / 4 / self.pixel_weight**0.5 if self.is_image else std[indices]
        self.indices.copy_(indices)
        self.background.copy_(mean)
        self.minimum.copy_(minimum[indices])
        self.value_range.copy_((maximum - minimum)[indices].clamp(min=1e-30))
        self.mean.copy_(mean[indices])
        self.std.copy_(scale.where(scale > 0, 1))
        self.is_fitted.fill_(True)

    def select_pixels(self, images: Tensor) -> Tensor:
        """The selected values (B, pixel_count) of `images` (B, ...)."""
        return _select_pixels(images, self.indices)

    def standardize(self, x: Tensor) -> Tensor:
        """Center and scale the selected values `x`, as the input of a network."""
        return (x - self.mean) / self.std

    def to_pixel_values(self, output: Tensor) -> Tensor:
        """Convert a decoder's `output` to the selected values. An output of 0 gives their mean."""
        if self.is_image:
            probabilities = self._to_logits(output).clamp(-MAX_LOGIT, MAX_LOGIT).sigmoid()
            return self.minimum.addcmul(self.value_range, probabilities)
        return output * self.std + self.mean

    def compute_reconstruction_loss(self, output: Tensor, x: Tensor) -> Tensor:
        """The loss of a decoder's `output` for the selected values `x`, averaged over the batch."""
        if self.is_image:  # binary cross-entropy, with each value weighted by its range
            logits = self._to_logits(output)
            targets = ((x - self.minimum) / self.value_range).clamp(0, 1)
            cross_entropy = (softplus(logits.clamp(min=-MAX_LOGIT)) - targets * logits).mean(0)
            return cross_entropy @ self.value_range / 255 * self.pixel_weight
        return (output - self.standardize(x)).square().mean(0).sum() / (2 * FEATURE_NOISE_STD**2)

    def to_images(self, output: Tensor) -> Tensor:
        """Convert a decoder's `output` (B, pixel_count) to full images (B, *shape)."""
        x = self.background.repeat(len(output), 1)
        x.index_copy_(1, self.indices, self.to_pixel_values(output))
        return (to_uint8(x) if self.is_image else x).view(-1, *self.shape)

    def compute_group_sparsity(self, weights: Tensor) -> Tensor:
        """The penalty of each decoder component, for `weights` (components, features, pixel_count).

        It approximates the image area that the component affects: a sum over tiles of the square
        root of the weights' RMS norm. That is concave, so it is lowest for large weights in a few
        tiles and zeros in the others.
        """
        if self.is_image:
            pixel_weights = self.value_range / 255 * self.pixel_weight
        else:
            pixel_weights = torch.ones_like(self.value_range)
        rows = torch.cat([pixel_weights[None], pixel_weights * (weights * weights).sum(1)])
        tile_sums = rows.new_zeros(len(rows), self.tile_count).index_add(
            1, self.tile_indices[self.indices], rows
        )
        return ((tile_sums[1:] / (tile_sums[0] + 1e-9) + 1e-4) ** 0.25) @ tile_sums[0]

    def _to_logits(self, output: Tensor) -> Tensor:
        return output + ((self.mean - self.minimum) / self.value_range).logit(1e-3)


def _select_pixels(images: Tensor, indices: Tensor) -> Tensor:
    x = images.flatten(1)
    return x if x.shape[1] == len(indices) else x[:, indices]


class StreamedPixels:
    """A tensor-like view of the selected values of `images[rows]`, which are read on demand."""

    is_cpu = True

    def __init__(self, images: NDArray, rows: Tensor, likelihood: PixelLikelihood) -> None:
        self.images, self.rows, self.indices = images, rows, likelihood.indices.cpu()

    def __len__(self) -> int:
        return len(self.rows)

    def index_select(self, _: int, index: Tensor) -> Tensor:
        """Read the batch of rows at `index`."""
        return _select_pixels(torch.from_numpy(self.images[self.rows[index].numpy()]), self.indices)
