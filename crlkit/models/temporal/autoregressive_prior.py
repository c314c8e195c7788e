"""The transition prior of the CITRIS paper: Gaussian, and autoregressive within each block."""

import torch
from torch import Tensor, nn
from torch.distributions import Normal
from torch.nn.functional import pad
from zuko.nn import MaskedMLP


class AutoregressivePrior(nn.Module):
    """Computes p(z'_m | z, I_i, the earlier latents of block i), for every latent m and block i.

    One masked network is evaluated once for each block. With `perfect`, an intervened block is not
    conditioned on the previous frame.
    """

    def __init__(self, latent_count: int, k: int, hidden_features: int, perfect: bool) -> None:
        super().__init__()
        self.perfect = perfect
        is_earlier = torch.ones(latent_count, latent_count, dtype=torch.bool).tril(-1)
        is_context = torch.ones(latent_count, latent_count + 2 * (k + 1), dtype=torch.bool)
        # Inputs: z' and its block mask, which are autoregressive; then z, the block and its target.
        adjacency = torch.cat([is_earlier, is_earlier, is_context], dim=1).repeat(2, 1)
        self.net = MaskedMLP(adjacency, (hidden_features, hidden_features), nn.SiLU)

    def forward(self, z: Tensor, z_next: Tensor, targets: Tensor, assignments: Tensor) -> Tensor:
        """Return the log density (B, K + 1, M) that each latent would have in each block.

        `assignments` (B, M, K + 1) is one-hot, and selects the latents that it is conditioned on.
        """
        masks = assignments.mT  # (B, K + 1, M)
        block_targets = pad(targets, (0, 1))[..., None]  # the unassigned block is never a target
        block_codes = torch.eye(masks.shape[1], device=z.device).expand(len(z), -1, -1)
        past = z[:, None] * (1 - block_targets * self.perfect)
        inputs = z_next[:, None] * masks, masks, past, block_codes, block_codes * block_targets
        mean, log_scale = self.net(torch.cat(inputs, dim=2)).chunk(2, dim=2)
        scale = (4 * torch.tanh(log_scale / 4)).exp()  # bounded, so that the loss stays finite
        return Normal(mean, scale, validate_args=False).log_prob(z_next[:, None])
