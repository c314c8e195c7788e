"""Predicates and training cases that several test modules share."""

import pytest

from crlkit import design, worlds
from crlkit.models import METHODS
from crlkit.models.temporal.base import TemporalModel
from crlkit.training.inputs import mask_labels
from crlkit.training.random_state import fork_rng

TRAINING_CASES = [(name, {}) for name in METHODS] + [
    ("citris-vae", {"assignment": "gumbel", "autoregressive": True}),
    ("citris-vae", {"first_stage": "moments"}),
    ("citris-nf", {"first_stage": "moments", "width": 4}),
    ("citris-nf", {"first_stage": "autoencoder", "width": 4}),
    ("do-vae-paper", {"soft_split": True, "initial_weight": 0.5, "normalized": True}),
    ("do-vae", {"labels": 0}),
    ("do-vae", {"convolutional": True}),
]
for_each_method = pytest.mark.parametrize(("method", "options"), TRAINING_CASES, ids=str)


def have_equal_weights(model, other_model):
    """Return whether the tensors of the two state dicts are equal."""
    tensor_pairs = zip(model.state_dict().values(), other_model.state_dict().values(), strict=True)
    return all(tensor.equal(other_tensor) for tensor, other_tensor in tensor_pairs)


def create_training_case(method, options):
    """Return a small data set for `method`, and `options` with a label fraction that it accepts."""
    cls = METHODS[method]
    if issubclass(cls, TemporalModel):
        return worlds.Tiles(2, size=8).trajectory(300, design.minimal(2)), options
    world = worlds.Faces(size=16) if "convolutional" in options else worlds.Garden(16)
    return world.snapshots(300), {"labels": 0 if cls.labels == "never" else 0.5} | options


def prepare_training_case(method, options):
    """Return a new model of `method`, and its training examples."""
    data, options = create_training_case(method, options)
    options = dict(options)
    data = mask_labels(data, options.pop("labels", 0), seed=0)
    with fork_rng(0):
        model = METHODS[method](data, **options)
        if getattr(model, "first_stage", None):
            model.first_stage.prepare(data)
        return model, model.prepare(data)
