"""Reference scores that need no trained model: PCA, and the true factors."""

import numpy as np
import torch

from crlkit.data import Snapshots
from crlkit.evaluation.alignment import MIC_SAMPLE_COUNT, get_labelled_rows
from crlkit.evaluation.held_out import get_held_out_data
from crlkit.evaluation.scoring import score_snapshots
from crlkit.metrics.causal_layer import score_layer
from crlkit.metrics.scores import Scores
from crlkit.models.layout import get_layout
from crlkit.nn.preprocessing import PCAProjection
from crlkit.nn.torch_defaults import use_torch_defaults
from crlkit.training.random_state import PrivateGenerator
from crlkit.worlds import CausalWorld, World


@use_torch_defaults()
def pca_control(source: World | Snapshots, seed: int = 0) -> Scores:
    """Score the leading principal components of the images, as a baseline without training.

    There is one component per factor, and `score_latents` matches them to the variables.
    """
    data = get_held_out_data(source, seed=seed)
    images = get_layout(data).convert_images(data.images)
    pca = PCAProjection(data.images.shape[1:], components=64, variance=1)
    with PrivateGenerator(seed):
        pca.fit(images)
    factor_count = sum(len(variable.columns) for variable in data.variables + data.others)
    return score_snapshots(pca(torch.tensor(images))[:, :factor_count], data, None, seed)


def oracle(world: CausalWorld, seed: int = 0) -> dict[str, float]:
    """Score the true factors and mechanisms, on the samples that `evaluate` would use.

    An effect with exogenous noise cannot be recovered exactly from its causes, so F1 is below 1.
    """
    data = get_held_out_data(world, seed=seed)
    rows, factors = get_labelled_rows(data)
    latents = np.asarray(data.factors)[rows[:MIC_SAMPLE_COUNT]]
    factors = factors[:MIC_SAMPLE_COUNT]
    mean = latents.mean(axis=0)  # centered, so that a zeroed variable is at its mean, as in a model
    blocks = [variable.columns for variable in world.variables]
    return score_layer(
        latents - mean, factors, world.graph, lambda z: world.propagate(z + mean), blocks
    )
