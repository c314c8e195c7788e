"""Our two-stage do-operation VAE: it learns the concepts, and then selects the graph by swaps."""

from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from crlkit.data import Snapshots
from crlkit.discovery.search import GraphSearch, SearchConfig
from crlkit.discovery.structural_model import AdditiveNoiseSCM
from crlkit.models import swaps
from crlkit.models.base import Layout
from crlkit.models.concept.base import WARMUP_STEPS, ConceptModel, compute_prior_kl
from crlkit.models.concept.config import ConceptConfig, find_binary_variables
from crlkit.models.concept.decoder import AdditiveDecoder
from crlkit.models.concept.pseudo_labels import compute_pseudo_labels, match_pseudo_labels
from crlkit.models.layout import get_layout, order_variables

MIN_IMAGES = 100
MAX_SEARCH_IMAGES = 8_000
UNIDENTIFIED_WEIGHT = (
    0.25  # multiplies the confidence in an edge of a concept that nothing identifies
)


@dataclass(frozen=True)
class DoConfig(SearchConfig, ConceptConfig):
    """Each change to the published method has a flag, or a weight that 0 disables, for ablation."""

    dims: int = 1
    additive: bool | None = None  # each decoder component takes one concept; None: for images
    locality: float | None = None  # weight of the decoder's group sparsity; None: 0.02 for images
    regions: bool = True  # with no labels, compute pseudo-labels from connected image regions
    trust: float = 0.1  # weight of the pseudo-labels after warmup; that of labels is 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dims != 1:
            raise ValueError(f"do-vae requires one latent per concept; got dims={self.dims}.")
        if self.additive not in (None, False, True):
            raise ValueError(f"additive must be True or False; got {self.additive!r}.")

    def resolve_defaults(self, data: Snapshots | Layout) -> Self:
        """Features have no regions, and an additive decoder would distort their concepts."""
        is_image = len(get_layout(data).shape) > 1
        additive = is_image if self.additive is None else self.additive
        locality = 0.02 * (additive or is_image) if self.locality is None else self.locality
        return replace(super().resolve_defaults(data), additive=additive, locality=locality)


class DoVAE(ConceptModel):
    """A VAE with one latent per concept, and a causal layer that is fitted after training."""

    Config = DoConfig
    do_cause = staticmethod(swaps.do_cause)
    do_effect = staticmethod(swaps.do_effect)

    def __init__(self, data: Snapshots | Layout, **options: Any) -> None:
        super().__init__(data, **options)
        self.scm = AdditiveNoiseSCM(self.k)

    def find_unused_options(self, has_labels: bool) -> dict[str, str]:
        config = self.config
        options: dict[str, str] = {}
        if config.convolutional:
            options |= dict.fromkeys(["additive", "locality"], "with convolutional networks")
        if not config.swaps:
            options |= dict.fromkeys(["separately", "do_effect"], "with swaps=False")
        if has_labels:
            options |= dict.fromkeys(["regions", "trust"], "with labels")
        elif not config.regions:
            options |= dict.fromkeys(["trust", "label_noise"], "with regions=False and no labels")
        return options

    def standardize_labels(self, data: Snapshots) -> Tensor:
        """The standardized labels (N, K), or pseudo-labels from the images if there are none."""
        if len(data) < MIN_IMAGES:
            raise ValueError(
                f"The graph search requires at least {MIN_IMAGES} images; got {len(data)}."
            )
        u = super().standardize_labels(data)
        self.scm.binary_mask.zero_()
        if self.labelled:
            binary_mask = find_binary_variables(order_variables(data, self.aligned_names))
            for i in compress(self.order.tolist(), binary_mask):
                self.scm.set_binary(i, torch.stack(u[u[:, i].isfinite(), i].aminmax()))
        if self.labelled or not self.config.regions:
            return u
        if self.global_step == 0:
            return compute_pseudo_labels(data.images, self.k)
        # New pseudo-labels have an arbitrary order and sign, which must not undo earlier training.
        concepts = torch.from_numpy(self.encode(data.images))[:, : self.k]
        if self.global_step >= WARMUP_STEPS:
            return concepts
        return match_pseudo_labels(compute_pseudo_labels(data.images, self.k), concepts)

    def loss(self, x: Tensor, u: Tensor) -> dict[str, Tensor]:
        """Stage 1: the negative ELBO, the label KL term, and the group sparsity penalty."""
        q, warmup_weight = self.compute_posterior(x), self.get_warmup_weight()
        label_weight = torch.where(self.labelled, 1, 1 - (1 - self.config.trust) * warmup_weight)
        output = self.decoder(*self.split_latents(q.rsample()))
        terms = {
            "reconstruction": self.likelihood.compute_reconstruction_loss(output, x),
            "kl": compute_prior_kl(q),
        }
        mean, scale = self.split_latents(q.mean)[0], self.split_latents(q.scale)[0]
        terms["labels"] = label_weight * self.compute_label_kl(mean, scale, u)
        if isinstance(self.decoder, AdditiveDecoder):
            penalty = self.likelihood.compute_group_sparsity(self.decoder.component_weights).sum()
            terms["locality"] = self.config.locality * warmup_weight * penalty
        return terms

    def search_graph(self, images: NDArray) -> GraphSearch:
        """Run the graph search on the current concepts of `images`, without changing the model."""
        return self.search_concepts(torch.from_numpy(self.encode(images))[:, : self.k])

    def search_concepts(self, z: Tensor) -> GraphSearch:
        """Run the graph search on the concepts `z` (N, K), with this model's swaps and options."""
        return GraphSearch(z, self.scm, self.config, self.do_cause, self.do_effect)

    def finish(self, data: Snapshots) -> None:
        """Stage 2: select the graph, and fit its mechanisms."""
        search = self.search_graph(
            data.images[torch.randperm(len(data))[:MAX_SEARCH_IMAGES].numpy()]
        )
        self.scm.load_state_dict(search.scm.state_dict())
        self.provenance["criterion"] = search.criterion
        self.provenance["trials"] = [asdict(trial) for trial in search.trials.values()]

    @property
    def trials(self) -> pd.DataFrame:
        """The cost terms of each evaluated set of causes, sorted by increasing total cost."""
        names_by_index = dict(zip(self.order.tolist(), self.names, strict=False))
        rows = {
            ", ".join(names_by_index[i] for i in trial["causes"]): trial["terms"]
            | {"cost": sum(trial["terms"].values())}
            for trial in self.provenance.get("trials", [])
        }
        index = sorted(rows, key=lambda causes: rows[causes]["cost"])
        return pd.DataFrame([rows[causes] for causes in index], pd.Index(index, name="causes"))

    @property
    def leaders(self) -> dict[str, NDArray[np.bool_]]:
        """Each graph (K, K) that lowered the best cost, from the empty one to the selected one."""
        graphs, best_cost, order = {}, np.inf, self.order.tolist()
        for number, trial in enumerate(self.provenance.get("trials", []), 1):
            if (cost := sum(trial["terms"].values())) < best_cost:
                graph, best_cost = np.zeros((self.k, self.k), dtype=bool), cost
                for child, parents in trial["parent_sets"]:
                    graph[list(parents), child] = True
                graphs[f"candidate {number}: cost {cost:.2f}"] = graph[np.ix_(order, order)]
        return graphs

    def layer(self, z: Tensor) -> Tensor:
        return self.scm(z[..., 0])[..., None]

    def edges(self) -> Tensor:
        return self.scm.graph

    def get_confidence(self) -> Tensor:
        """An edge between arbitrary mixtures of the variables is no claim about those."""
        is_identified = torch.from_numpy(self.identified)[self.order.cpu().argsort()]
        weights = torch.where(is_identified & is_identified[:, None], 1, UNIDENTIFIED_WEIGHT)
        confidence = self.scm.confidence.cpu()
        return (weights * confidence).where(confidence >= 0, torch.nan)

    @property
    def identified(self) -> NDArray[np.bool_]:
        config = self.config
        has_regions = config.regions and len(self.layout.shape) > 1 and not config.convolutional
        return super().identified if self.labelled else np.full(self.k, has_regions)

    def intervene(self, z: Tensor, mask: Tensor, values: Tensor) -> Tensor:
        """Estimate the exogenous noise, set the concepts in `mask`, and recompute the effects."""
        exogenous_noise = self.scm.estimate_noise(z[..., 0]) if self.config.residuals else None
        fixed = mask.nonzero()[:, 0].tolist()
        return self.scm(values.where(mask, z)[..., 0], exogenous_noise, fixed)[..., None]
