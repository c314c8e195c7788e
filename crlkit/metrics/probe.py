"""The probe: one small MLP per block of latents, trained to predict the true factors."""

from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import silu

from crlkit._internal.parallel import use_single_thread
from crlkit.nn.torch_defaults import use_torch_defaults

HIDDEN_SIZE = 64


@use_torch_defaults()
def fit_predict_probes(
    latents: NDArray, masks: NDArray, y_train: NDArray, steps: int, seed: int
) -> Tensor:
    """Fit one MLP per mask on the first rows of `latents`; predict the remaining rows.

    `latents` is (N, M), `masks` is (blocks, M) and `y_train` is (training rows, O). The result is
    (blocks, N - training rows, O). All MLPs run in parallel, as batched matrix products.
    """
    generator = torch.Generator().manual_seed(seed)
    x = torch.tensor((latents - latents.mean(0)) / np.maximum(latents.std(0), 1e-12)).float()
    y, mask = torch.tensor(y_train).float(), torch.tensor(masks).float()[:, None]
    mask = mask / mask.sum(dim=2, keepdim=True).clamp(min=1).sqrt()  # equal input norm per block

    layer_sizes = (x.shape[1], HIDDEN_SIZE, HIDDEN_SIZE, y.shape[1])
    weights = [torch.randn(len(mask), a, b, generator=generator) for a, b in pairwise(layer_sizes)]
    biases = [torch.randn(len(mask), 1, b, generator=generator) for b in layer_sizes[1:]]
    for tensor, scale in zip(weights + biases, (1, HIDDEN_SIZE**-0.5, 0, 1, 0, 0), strict=True):
        tensor.mul_(scale).requires_grad_()

    def forward(inputs: Tensor) -> Tensor:
        hidden = silu(torch.baddbmm(biases[0], inputs * mask, weights[0]))
        hidden = silu(torch.baddbmm(biases[1], hidden, weights[1]))
        return torch.baddbmm(biases[2], hidden, weights[2])

    optimizer = torch.optim.Adam(weights + biases, betas=(0.9, 0.99), fused=True)
    with use_single_thread():
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = 0.02 * (1 - step / steps)
            indices = torch.randint(len(y), (128,), generator=generator)
            optimizer.zero_grad()
            (forward(x[indices]) - y[indices]).square().mean().backward()
            optimizer.step()
    with torch.no_grad():
        return torch.cat([forward(batch) for batch in x[len(y) :].split(1024)], dim=1)
