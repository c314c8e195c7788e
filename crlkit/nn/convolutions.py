"""Convolutional networks between images (B, H, W, C), scaled to [-1, 1], and vectors.

Both split the image into an 8 by 8 grid of patches and treat a patch's pixels as channels. On a CPU
that is much faster than convolving at full resolution, and it supports any image size.
"""

from math import ceil

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from crlkit.nn.mlp import create_normalized_mlp

GRID_SIZE = 8  # patches along each image axis
PALETTE_SIZE = 6  # colors that the decoder predicts for each image
CPU_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def autocast_bfloat16(module: nn.Module, x: Tensor) -> torch.autocast:
    """Enable bfloat16 in training mode if the device supports it natively. Emulation is slow."""
    if x.is_cuda:
        is_supported = torch.cuda.get_device_capability(x.device) >= (8, 0)
    else:
        is_supported = x.is_cpu and CPU_HAS_BFLOAT16
    enabled = module.training and is_supported
    # A CUDA graph cannot capture autocast's cache of converted weights.
    return torch.autocast(
        "cuda" if x.is_cuda else "cpu", torch.bfloat16, enabled, cache_enabled=False
    )


def _get_patch_shape(shape: tuple[int, ...]) -> tuple[int, int, int]:
    return ceil(shape[0] / GRID_SIZE), ceil(shape[1] / GRID_SIZE), shape[2]


def _create_conv_block(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.SiLU())


class ConvEncoder(nn.Module):
    """Maps images (B, *shape) to vectors (B, out_features), with `width` hidden channels."""

    def __init__(self, shape: tuple[int, ...], width: int, out_features: int) -> None:
        super().__init__()
        self.patch_shape = h, w, c = _get_patch_shape(shape)
        self.convolutions = nn.Sequential(
            _create_conv_block(h * w * c, width), _create_conv_block(width, width, stride=2)
        )
        self.head = create_normalized_mlp(width * GRID_SIZE**2 // 4, 4 * width, out_features)

    def forward(self, x: Tensor) -> Tensor:
        h, w, c = self.patch_shape
        x = pad(x, (0, 0, 0, GRID_SIZE * w - x.shape[2], 0, GRID_SIZE * h - x.shape[1]))
        patches = x.reshape(-1, GRID_SIZE, h, GRID_SIZE, w * c).transpose(2, 3).flatten(3)
        with autocast_bfloat16(self, x):
            feature_map = self.convolutions(patches.movedim(3, 1))  # from (B, h w c, 8, 8)
            return self.head(feature_map.movedim(1, 3).flatten(1)).float()


def create_encoder(shape: tuple[int, ...], width: int, out_features: int) -> nn.Module:
    """Create a `ConvEncoder` for images, or an MLP for feature vectors."""
    if len(shape) > 1:
        return ConvEncoder(shape, width, out_features)
    return create_normalized_mlp(shape[0], width, out_features)


class ConvDecoder(nn.Module):
    """Maps vectors (B, in_features) to images (B, *shape).

    One network predicts a color palette, and another each pixel's mixture weights over it. An
    object's geometry is therefore learned once, and not separately for each of its colors.
    """

    def __init__(self, in_features: int, width: int, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape, self.patch_shape = shape, _get_patch_shape(shape)
        h, w, c = self.patch_shape
        self.palette = nn.Sequential(
            nn.Linear(in_features, width), nn.SiLU(), nn.Linear(width, c * PALETTE_SIZE)
        )
        self.projection = create_normalized_mlp(in_features, 4 * width, GRID_SIZE**2 * 16)
        self.convolutions = nn.Sequential(
            nn.SiLU(),
            nn.Conv2d(16, width, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(width, PALETTE_SIZE * h * w, 1),
        )

    def forward(self, z: Tensor) -> Tensor:
        h, w, c = self.patch_shape
        with autocast_bfloat16(self, z):
            feature_map = self.projection(z).view(-1, GRID_SIZE, GRID_SIZE, 16).movedim(3, 1)
            logits = self.convolutions(feature_map)
        color_weights = logits.float().reshape(len(z), PALETTE_SIZE, -1).softmax(dim=1)
        x = self.palette(z).view(-1, c, PALETTE_SIZE) @ color_weights  # (B, C, h w 8 8)
        x = x.view(-1, c, h, w, GRID_SIZE, GRID_SIZE).permute(0, 4, 2, 5, 3, 1)
        x = x.reshape(-1, GRID_SIZE * h, GRID_SIZE * w, c)  # from (B, 8, h, 8, w, C)
        return x[:, : self.shape[0], : self.shape[1]]


def create_decoder(in_features: int, width: int, shape: tuple[int, ...]) -> nn.Module:
    """Create a `ConvDecoder` for images, or an MLP for feature vectors."""
    if len(shape) > 1:
        return ConvDecoder(in_features, width, shape)
    return create_normalized_mlp(in_features, width, shape[0])
