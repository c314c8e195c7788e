"""Triplet evaluation: combine the latent blocks of two images, decode, and score the result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crlkit.data import Snapshots, Triplets
from crlkit.data.arrays import mix
from crlkit.evaluation.arguments import has_decoder
from crlkit.metrics.factors import compute_distance
from crlkit.metrics.scores import order_blocks
from crlkit.models import Representation
from crlkit.models.reader import Reader
from crlkit.nn.factor_encoding import to_radians
from crlkit.training.checkpoints import SHIPPED_DIRECTORY, load
from crlkit.worlds import TemporalWorld, World

TRIPLET_COUNT = 3_000


def score_triplets(
    model: Representation,
    blocks: Mapping[str, Sequence[int]],
    source: World | Snapshots,
    reader: Reader | None,
    seed: int,
) -> tuple[dict[str, Any], list[str]]:
    """Return the triplet distance and its floor, if they can be computed, and notes."""
    if not (isinstance(source, TemporalWorld) and has_decoder(model)):
        if reader is not None:
            raise ValueError(
                "reader was given, but the triplet distance needs a TemporalWorld and a decoder."
            )
        return {}, []
    if reader is None and source.pretrained_reader:
        reader = load(SHIPPED_DIRECTORY / f"{source.pretrained_reader}.safetensors")
    if reader is None:
        return {}, ["To compute the triplet distance, pass a trained reader."]
    triplets = source.triplets(TRIPLET_COUNT, seed)
    distance, floor = compute_triplet_distance(model, blocks, triplets, reader)
    return {"triplet": distance, "triplet_floor": floor}, []


def compute_triplet_distance(
    model: Representation, blocks: Mapping[str, Sequence[int]], triplets: Triplets, reader: Reader
) -> tuple[float, float]:
    """Return the reader's error on the model's mixes, and on the true mixes (the floor)."""
    first, second = (model.encode(part.images) for part in (triplets.first, triplets.second))
    ground_truth = triplets.mixed
    decoded = model.decode(
        mix(first, second, triplets.masks, order_blocks(blocks, ground_truth.names))
    )
    error = compute_reader_error(reader, decoded, ground_truth)
    return error, compute_reader_error(reader, ground_truth.images, ground_truth)


def compute_reader_error(reader: Reader, images: ArrayLike, ground_truth: Snapshots) -> float:
    """Return the mean distance, over images and factors, of the reader's predictions.

    It is divided by pi for an angle and by half the range for a continuous factor; a wrong class
    counts 1. A random prediction scores 1/2 on an angle and 2/3 on a continuous factor.
    """
    if reader.layout.variables != ground_truth.variables or ground_truth.factors is None:
        raise ValueError(f"The reader was trained on other variables than those of {ground_truth}.")
    errors = []
    for y_pred, (column, variable, reference) in zip(
        reader.read(images).T, reader.factor_specs, strict=True
    ):
        y_true = to_radians(ground_truth.factors[:, column], variable)
        error = compute_distance(to_radians(y_pred, variable), y_true, variable.kind).mean()
        errors.append(error / (np.ptp(reference) / 2 if variable.kind == "continuous" else 1))
    return float(np.mean(errors))
