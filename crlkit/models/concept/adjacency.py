"""Causal layers with a weighted adjacency matrix A, learned jointly with the VAE."""

import torch
from torch import Tensor, nn

from crlkit.models.concept.base import ConceptModel, compute_masked_mean
from crlkit.nn.mlp import GroupedMLP

EDGE_THRESHOLD = 0.3  # an entry of A with a larger absolute value is an edge
SQUARING_COUNT = 6  # of the matrix exponential: accurate while the norm of A ⊙ A is below about 10


class Adjacency(nn.Module):
    """A (K, K), in which [i, j] is the weight of i → j. It has no self-loops.

    It starts as a complete DAG in a random order, with weights of ±`initial_weight`. If
    `is_normalized`, its largest weight is always ±1, so that shrinking A cannot lower h(A).
    """

    edge_mask: Tensor

    def __init__(self, k: int, initial_weight: float = 0.0, is_normalized: bool = False) -> None:
        super().__init__()
        weights, self.is_normalized = torch.zeros(k, k), is_normalized
        if initial_weight:
            ranks = torch.randperm(k)
            weights = initial_weight * torch.randn(k, k).sign() * (ranks[:, None] < ranks)
        self.weights = nn.Parameter(weights)
        self.register_buffer("edge_mask", 1 - torch.eye(k))

    def forward(self) -> Tensor:
        a = self.weights * self.edge_mask
        return a / (a.abs().max() + 1e-6) if self.is_normalized else a

    @torch.no_grad()
    def impose_edges(self, edges: str) -> None:
        """Set the weights of `edges`, such as "0>2 1>2", to 1, and mask all the others."""
        concepts, names = range(len(self.weights)), str(edges).split()
        indices = {f"{i}>{j}": (i, j) for i in concepts for j in concepts if i != j}
        if invalid := set(names).difference(indices):
            raise ValueError(
                f"edges must be pairs of distinct concept indices below {len(concepts)}, such as "
                f"'0>2'; got {sorted(invalid)}."
            )
        self.edge_mask.zero_()
        for name in names:
            self.edge_mask[indices[name]] = self.weights[indices[name]] = 1

    def compute_acyclicity_penalty(self) -> Tensor:
        """h(A) = tr(exp(A ⊙ A)) - K, which is 0 only if A is acyclic (Zheng et al., 2018)."""
        # Scaling and squaring of exp(X) - I. `torch.matrix_exp` would synchronize with the host,
        # because it selects the number of squarings from the norm of its input.
        x = self().square() / 2**SQUARING_COUNT
        x_squared = x @ x
        expm1 = x + x_squared / 2 + x_squared @ (x / 6 + x_squared / 24)
        for _ in range(SQUARING_COUNT):
            expm1 = torch.addmm(expm1, expm1, expm1, beta=2)
        return expm1.diagonal().sum()

    def compute_total_effects(self) -> Tensor:
        """(I - Aᵀ)⁻¹, which maps the exogenous noise ε to the concepts z = Aᵀ z + ε."""
        a = self().cpu() if self.weights.is_mps else self()  # MPS does not implement `inv_ex`
        identity = torch.eye(len(a), device=a.device)
        return torch.linalg.inv_ex(identity - a.T).inverse.to(self.weights.device)


class GraphAutoencoder(nn.Module):
    """g₂(Aᵀ g₁(z)), after Ng et al. (2019). g₁ and g₂ are applied to each concept separately."""

    def __init__(self, k: int, dims: int) -> None:
        super().__init__()
        self.encoder, self.decoder = GroupedMLP(k, dims, 16, 4), GroupedMLP(k, 4, 32, dims)

    def forward(self, z: Tensor, a: Tensor) -> Tensor:
        return self.decoder(a.T @ self.encoder(z))


class ExogenousModel(ConceptModel):
    """A VAE that encodes the exogenous noise ε, and computes the concepts as (I - Aᵀ)⁻¹ ε."""

    adjacency: Adjacency

    def edges(self) -> Tensor:
        """Imposed edges are not thresholded, because the layer can amplify a small weight."""
        if self.config.edges is not None:
            return self.adjacency.edge_mask > 0
        return self.adjacency().abs() > EDGE_THRESHOLD

    def to_latents(self, images: Tensor) -> Tensor:
        exogenous_noise, nuisance = self.split_latents(super().to_latents(images))
        z = self.adjacency.compute_total_effects() @ exogenous_noise
        return torch.cat([z.flatten(1), nuisance], dim=1)

    def compute_label_losses(self, mean: Tensor, scale: Tensor, u: Tensor) -> dict[str, Tensor]:
        """Equation 9: the causal layer's squared error on the labels `u`, and the label KL term.

        Both are 0 for a batch with no labels.
        """
        total_effects = self.adjacency.compute_total_effects()
        mean, scale = self.split_latents(mean)[0], self.split_latents(scale)[0]
        labels = u.nan_to_num()[..., None].expand_as(mean)
        squared_error = (labels - self.layer(labels)).square().mean(2).sum(1)
        return {
            "label layer": compute_masked_mean(squared_error, u.isfinite().all(dim=1)),
            "labels": self.compute_label_kl(
                total_effects @ mean, (total_effects**2 @ scale**2).sqrt(), u
            ),
        }
