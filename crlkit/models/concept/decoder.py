"""The decoders of the concept models: two additive ones, and a joint convolutional one."""

import torch
from torch import Tensor, nn

from crlkit.nn.convolutions import ConvDecoder
from crlkit.nn.mlp import GroupedMLP, create_elu_mlp

FEATURES_PER_COMPONENT = 24


class AdditiveDecoder(nn.Module):
    """The output is a sum of components, each decoded from one concept.

    The nuisance latents have one more component. If `additive` is False, each concept's component
    takes all the latents as input.
    """

    def __init__(
        self, k: int, dims: int, nuisance_dim: int, pixel_count: int, additive: bool = True
    ) -> None:
        super().__init__()
        self.additive = additive
        input_dim = dims if additive else k * dims + nuisance_dim
        self.concepts = GroupedMLP(k, input_dim, 48, FEATURES_PER_COMPONENT)
        self.nuisance = (
            GroupedMLP(1, nuisance_dim, 48, FEATURES_PER_COMPONENT) if nuisance_dim else None
        )
        component_count = k + 1 if nuisance_dim else k
        feature_count = component_count * FEATURES_PER_COMPONENT
        self.output_weight = nn.Parameter(torch.randn(feature_count, pixel_count) / 100)
        self.output_bias = nn.Parameter(torch.zeros(pixel_count))

    def forward(self, z: Tensor, nuisance: Tensor) -> Tensor:
        """Map concepts `z` (B, K, dims) and `nuisance` (B, nuisance) to outputs (B, pixels)."""
        if not self.additive:
            z = torch.cat([z.flatten(1), nuisance], dim=1)[:, None].expand(-1, z.shape[1], -1)
        features = self.concepts(z).flatten(1)
        if self.nuisance:
            features = torch.cat([features, self.nuisance(nuisance[:, None])[:, 0]], dim=1)
        return self.output_bias.addmm(features.tanh(), self.output_weight)

    @property
    def component_weights(self) -> Tensor:
        """`output_weight`, grouped by component: (components, features, pixels)."""
        return self.output_weight.unflatten(0, (-1, FEATURES_PER_COMPONENT))


class PaperDecoder(nn.Module):
    """The do-operation paper's Table A4: the mean of a large MLP for each concept."""

    def __init__(self, k: int, dims: int, pixel_count: int) -> None:
        super().__init__()
        self.nets = nn.ModuleList(
            create_elu_mlp(dims, 300, 300, 1_024, pixel_count) for _ in range(k)
        )

    def forward(self, z: Tensor, nuisance: Tensor) -> Tensor:
        """Map concepts `z` (B, K, dims) to outputs (B, pixels). There are no nuisance latents."""
        return torch.stack([net(z[:, i]) for i, net in enumerate(self.nets)]).mean(dim=0)


class JointDecoder(ConvDecoder):
    """Maps concepts (B, K, dims) and nuisance latents (B, nuisance) to outputs (B, pixels)."""

    def forward(self, z: Tensor, nuisance: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(torch.cat([z.flatten(1), nuisance], dim=1)).flatten(1)
