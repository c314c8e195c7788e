"""Spatial moments of random feature maps: features that are linear in an object's position."""

from math import ceil

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, normalize

MAP_COUNT = 32  # of each kind: filters of one pixel's color, and filters of a patch
KERNEL_SIZE = 5
MAX_SIDE = 64  # larger images are downsampled to at most this
BATCH_PIXELS = 2**15  # per convolution, so that its maps stay in the CPU's cache


class SpatialMoments(nn.Module):
    """Maps images to the mass, first moments and centroid of each of a set of random feature maps.

    When a small object moves, each pixel changes abruptly, so principal components and patch
    features trace a strongly curved manifold. The first moment of a map that responds to the object
    is linear in its position. Random filters respond to different objects in different proportions,
    so a linear combination of their moments isolates each object, by its color or by its shape.
    """

    background: Tensor  # the median image
    filters: Tensor
    bias: Tensor
    mass_floor: Tensor  # added to a centroid's denominator, for images in which a map is empty
    coordinates: Tensor  # (3, H W): 1, x and y at each position of a map

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.stride, self.out_features = ceil(max(shape[:2]) / MAX_SIDE), 5 * 2 * MAP_COUNT
        filters = torch.randn(2 * MAP_COUNT, shape[2], KERNEL_SIZE, KERNEL_SIZE)
        center_mask = torch.zeros(KERNEL_SIZE, KERNEL_SIZE)
        center_mask[KERNEL_SIZE // 2, KERNEL_SIZE // 2] = 1
        filters[:MAP_COUNT] *= center_mask
        self.register_buffer("filters", normalize(filters, dim=(1, 2, 3)))  # type: ignore[arg-type]
        self.register_buffer("bias", -0.5 * torch.rand(2 * MAP_COUNT))
        self.register_buffer("background", torch.zeros(shape))
        self.register_buffer("mass_floor", torch.ones(2 * MAP_COUNT))
        axes = [torch.linspace(-1, 1, ceil(side / self.stride)) for side in shape[:2]]
        y, x = torch.cartesian_prod(*axes).T
        self.register_buffer(
            "coordinates", torch.stack([torch.ones_like(x), x, y]), persistent=False
        )

    def fit(self, images: NDArray) -> None:
        """Estimate the background, and scale each filter to a typical peak response of 1."""
        sample_count = min(2_000, max(64, 2**23 // images[0].size))
        sample = torch.from_numpy(images[torch.randperm(len(images))[:sample_count].numpy()])
        self.background.copy_(sample.median(dim=0).values)
        sample = sample[:256].to(self.background.device)
        responses = torch.cat(self._convolve(sample, torch.zeros_like(self.bias)), dim=2)
        peak, trough = responses.amax(dim=1).mean(dim=0), responses.amin(dim=1).mean(dim=0)
        # A filter whose responses are nearly all negative would give an empty map, so negate it.
        self.filters.div_(
            peak.where(peak > -0.3 * trough, trough).where(peak > trough, 1).view(-1, 1, 1, 1)
        )
        self.mass_floor.copy_(0.05 * self._compute_moments(sample)[:, 0].mean(dim=0) + 1e-6)

    def forward(self, images: Tensor) -> Tensor:
        batches = images.split(max(1, BATCH_PIXELS // self.coordinates.shape[1]))
        moments = torch.cat([self._compute_moments(batch) for batch in batches])
        centroids = moments[:, 1:] / (moments[:, :1] + self.mass_floor)
        return torch.cat([moments, centroids], dim=1).flatten(1)

    def _compute_moments(self, images: Tensor) -> Tensor:
        maps = self._convolve(images, self.bias)
        return torch.cat([self.coordinates @ responses.relu_() for responses in maps], dim=2)

    def _convolve(self, images: Tensor, bias: Tensor) -> list[Tensor]:
        """The responses (B, H W, maps) of each kind of filter, to `images` minus the background."""
        x = (images - self.background).movedim(3, 1)
        if self.stride > 1:
            x = avg_pool2d(x, self.stride, ceil_mode=True)
        (pixel_filters, patch_filters), center = self.filters.chunk(2), KERNEL_SIZE // 2
        pixel_maps = conv2d(x, pixel_filters[..., center, center, None, None], bias[:MAP_COUNT])
        patch_maps = conv2d(x, patch_filters, bias[MAP_COUNT:], padding=center)
        return [maps.movedim(1, 3).flatten(1, 2) for maps in (pixel_maps, patch_maps)]
