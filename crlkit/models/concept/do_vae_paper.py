"""The do-operation VAE as published: Equations 3 to 9 of Zhu, Xie and AbdAlmageed (2022)."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import softplus

from crlkit.data import Snapshots
from crlkit.models import swaps
from crlkit.models.base import Layout
from crlkit.models.concept.adjacency import (
    EDGE_THRESHOLD,
    Adjacency,
    ExogenousModel,
    GraphAutoencoder,
)
from crlkit.models.concept.base import compute_prior_kl
from crlkit.models.concept.config import ConceptConfig
from crlkit.models.concept.decoder import PaperDecoder
from crlkit.models.swaps import partners
from crlkit.nn.mlp import call_frozen, create_elu_mlp, create_mlp
from crlkit.nn.variational import GaussianEncoder


@dataclass(frozen=True)
class PaperConfig(ConceptConfig):
    """The paper's loss weights, and the choices that it leaves unspecified."""

    alpha: float = 0.1  # weight of the do-cause loss
    beta: float = 1.0  # weight of the do-effect loss
    gamma: float = 0.1  # weight of ‖ẑ - z‖²
    linear: bool = False  # use the NOTEARS layer Aᵀ z instead of the graph autoencoder
    roots_pass: bool = True  # the causal layer is the identity for a concept with no parents
    initial_weight: float = 0.0  # of each edge of a random complete DAG, at which A starts
    normalized: bool = False  # divide A by its largest weight, so the threshold is relative
    acyclicity: float = 1.0  # the weight of h(A) rises geometrically from 1 to this in the warmup
    soft_split: bool = True  # sample which concepts are effects; see `sample_effects`
    edges: str | None = None  # imposes a graph, as in `CausalConfig`
    paper_networks: bool = False  # the encoder and decoder of Table A4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.normalized and not self.initial_weight:
            raise ValueError("normalized=True needs an initial_weight above 0.")
        if self.paper_networks and (self.convolutional or self.nuisance):
            raise ValueError("paper_networks=True excludes convolutional and nuisance.")

    def resolve_defaults(self, data: Snapshots | Layout) -> Self:
        config = replace(self, convolutional=False) if self.paper_networks else self
        return ConceptConfig.resolve_defaults(config, data)


class DoVAEPaper(ExogenousModel):
    """Learns the concepts and the graph jointly, from one loss."""

    Config = PaperConfig
    auxiliary_learning_rates = {"classifier": 1e-3}
    do_cause = staticmethod(swaps.do_cause)
    do_effect = staticmethod(swaps.do_effect)

    def __init__(self, data: Snapshots | Layout, **options: Any) -> None:
        super().__init__(data, **options)
        self.adjacency = Adjacency(self.k, self.config.initial_weight, self.config.normalized)
        self.gae = None if self.config.linear else GraphAutoencoder(self.k, self.config.dims)
        self.classifier = create_mlp(self.config.pixels, 32, 1)
        if self.config.edges is not None:
            self.adjacency.impose_edges(self.config.edges)
        if self.config.paper_networks:
            encoder = create_elu_mlp(self.config.pixels, 900, 300, 2 * self.latents)
            self.encoder = GaussianEncoder(0, 0, self.latents, encoder)
            self.decoder = PaperDecoder(self.k, self.config.dims, self.config.pixels)
            self.presets = {
                name: replace(schedule, learning_rate=1e-3, multithreaded=True)
                for name, schedule in self.presets.items()
            }

    def layer(self, z: Tensor) -> Tensor:
        """The causal discovery layer, f."""
        a = self.adjacency()
        output = self.gae(z, a) if self.gae else a.T @ z
        if not self.config.roots_pass:
            return output
        # A soft indicator, so that A receives gradients.
        has_parents = (a.abs().amax(dim=0) / EDGE_THRESHOLD + 1e-3).clamp(max=1)
        return z.lerp(output, has_parents[:, None])

    def intervene(self, z: Tensor, mask: Tensor, values: Tensor) -> Tensor:
        """As in Equations 3 and 5: a cause is set before the layer, and an effect after it."""
        effects = self.edges().any(dim=0)[:, None]
        return values.where(mask & effects, self.layer(values.where(mask & ~effects, z)))

    def sample_effects(self) -> Tensor:
        """The mask (K,) of the concepts that do-effect swaps. Do-cause swaps the others.

        With `soft_split`, a concept's probability of being an effect rises from 0 to 1 with its
        incoming weight. So both swaps act, whatever A is.
        """
        if not self.config.soft_split:
            return self.edges().any(dim=0)
        strengths = self.adjacency().detach().abs().sum(dim=0)
        strengths = strengths + 1e-6 * torch.rand_like(strengths)  # breaks ties
        low, high = strengths.aminmax()
        return torch.rand_like(strengths) * (high - low) < strengths - low

    def loss(self, x: Tensor, u: Tensor) -> dict[str, Tensor]:
        """Equations 8 and 9. The images of the batch are paired by `partners`."""
        q, config, likelihood = self.compute_posterior(x), self.config, self.likelihood
        exogenous_noise, nuisance = self.split_latents(q.rsample())
        z = self.adjacency.compute_total_effects() @ exogenous_noise
        effects = self.sample_effects()[:, None]

        z_hat = self.layer(z)
        reconstruction = self.decoder(z_hat, nuisance)
        factual = self.decoder(self.do_cause(z, ~effects, self.layer), partners(nuisance))
        counterfactual = self.decoder(self.do_effect(z, effects, self.layer), nuisance)
        classifier_loss, do_effect_loss = self._compute_adversarial_losses(
            x, reconstruction, factual, counterfactual
        )
        return {
            "reconstruction": likelihood.compute_reconstruction_loss(reconstruction, x),
            "kl": self.get_warmup_weight() * compute_prior_kl(q),
            # Equation 4
            "do-cause": config.alpha * likelihood.compute_reconstruction_loss(factual, partners(x)),
            "classifier": classifier_loss,  # Equation 6
            "do-effect": config.beta * do_effect_loss,  # Equation 7
            "layer": config.gamma * (z_hat - z).square().sum((1, 2)).mean(),
            "acyclicity": config.acyclicity ** self.get_warmup_weight()
            * self.adjacency.compute_acyclicity_penalty(),
        } | self.compute_label_losses(q.mean, q.scale, u)

    def _compute_adversarial_losses(self, x: Tensor, *outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The classifier's loss, which trains only it, and the VAE's loss, which trains only that.

        The classifier predicts whether pixels are factual. `x` and the first two of the decoder's
        `outputs` are; the third is counterfactual.
        """
        pixels = [x, *map(self.likelihood.to_pixel_values, outputs)]
        inputs = [self.likelihood.standardize(values) for values in pixels]
        logits = self.classifier(torch.stack(inputs).detach())
        classifier_loss = softplus(-logits[:3]).mean(dim=1).sum() + softplus(logits[3]).mean()
        frozen_logits = call_frozen(self.classifier, inputs[3])
        return classifier_loss, softplus(frozen_logits).mean()
