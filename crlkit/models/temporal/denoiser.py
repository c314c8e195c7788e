"""A denoiser that projects each block of latents onto the manifold of its variable."""

import torch
from torch import Tensor, nn

from crlkit.nn.mlp import SkipMLP

DENOISER_BATCH_SIZE = 96  # a subset of the batch, because each row is evaluated K + 1 times


class Denoiser(nn.Module):
    """Predicts each block from a noisy copy of that block alone.

    An angle needs two latents, and lies on a circle in their plane. The radial deviation is only
    encoder error, but it depends on the other factors, and a flow amplifies it. A VAE would discard
    such a weak signal. A flow is invertible and cannot, so this network removes it.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, latent_count: int, hidden_features: int) -> None:
        super().__init__()
        self.net = SkipMLP(2 * latent_count, hidden_features, latent_count)
        self.reset_parameters()
        self.register_buffer("mean", torch.zeros(latent_count))
        self.register_buffer("std", torch.ones(latent_count))

    def reset_parameters(self) -> None:
        """Make the denoiser the identity."""
        for parameter in (*self.net.deep[-1].parameters(), self.net.shortcut.weight):
            nn.init.zeros_(parameter)

    def forward(self, z: Tensor, assignment: Tensor) -> Tensor:
        """Denoise `z` (B, M), given the one-hot `assignment` (M, K + 1)."""
        x, masks = (z - self.mean) / self.std, assignment.T[:, None]  # masks: (K + 1, 1, M)
        inputs = torch.cat(torch.broadcast_tensors(x * masks, masks), dim=2)
        return z + self.std * (self.net(inputs) * masks).sum(dim=0)

    def compute_loss(self, z_noisy: Tensor, z: Tensor, assignment: Tensor) -> Tensor:
        """Compute the mean squared error of the prediction of `z`, in standardized units."""
        z_noisy = z_noisy.clamp(self.mean - 5 * self.std, self.mean + 5 * self.std)
        return ((self(z_noisy, assignment) - z) / self.std).square().mean()

    def update(self, z: Tensor) -> None:
        """Update the running `mean` and `std` with the batch `z` (B, M)."""
        self.mean.lerp_(z.mean(dim=0), 0.02)
        self.std.lerp_(z.std(dim=0), 0.02)
