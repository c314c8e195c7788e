"""CausalVAE (Yang et al., 2021): a linear causal layer, a mask layer, and label supervision."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from crlkit.data import Snapshots
from crlkit.models.base import Layout
from crlkit.models.concept.adjacency import Adjacency, ExogenousModel
from crlkit.models.concept.base import compute_prior_kl
from crlkit.models.concept.config import ConceptConfig
from crlkit.nn.mlp import GroupedMLP


@dataclass(frozen=True)
class CausalConfig(ConceptConfig):
    """`edges` imposes a graph, as pairs of concept indices such as "0>2 1>2".

    A is initialized to that graph, and its other entries are masked. The option is only for
    studying the metrics.
    """

    edges: str | None = None


class CausalVAE(ExogenousModel):
    """Each concept is an MLP of its entry of Aᵀ z, plus its exogenous noise ε."""

    Config = CausalConfig

    def __init__(self, data: Snapshots | Layout, **options: Any) -> None:
        super().__init__(data, **options)
        self.adjacency = Adjacency(self.k)
        self.mask_layer = GroupedMLP(self.k, self.config.dims, 32, self.config.dims)
        if self.config.edges is not None:
            self.adjacency.impose_edges(self.config.edges)

    def layer(self, z: Tensor) -> Tensor:
        """The mask layer, which predicts each concept from its parents."""
        return self.mask_layer(self.adjacency().T @ z)

    def intervene(self, z: Tensor, mask: Tensor, values: Tensor) -> Tensor:
        exogenous_noise = z - self.adjacency().T @ z
        return values.where(mask, self.layer(values.where(mask, z)) + exogenous_noise)

    def loss(self, x: Tensor, u: Tensor) -> dict[str, Tensor]:
        """The negative ELBO, the mask layer's error, the acyclicity penalty and two label terms."""
        q = self.compute_posterior(x)
        exogenous_noise, nuisance = self.split_latents(q.rsample())
        z = self.adjacency.compute_total_effects() @ exogenous_noise
        z_hat = self.layer(z) + exogenous_noise
        h = self.adjacency.compute_acyclicity_penalty()
        # As in the reference code, the causal terms have the same weight as the label term.
        weight = self.config.label_noise**-2
        label_losses = self.compute_label_losses(q.mean, q.scale, u)
        label_losses["label layer"] = weight * label_losses["label layer"] / self.k
        output = self.decoder(z_hat, nuisance)
        return {
            "reconstruction": self.likelihood.compute_reconstruction_loss(output, x),
            "kl": self.get_warmup_weight() * compute_prior_kl(q),
            "layer": weight * (z_hat - z).square().sum((1, 2)).mean() / 2,
            "acyclicity": weight * (3 * h + h**2 / 2),
        } | label_losses
