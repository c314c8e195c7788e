"""Matching of the concepts of a model trained without labels to named variables."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

from crlkit._internal.names import match_names
from crlkit.data import Snapshots
from crlkit.metrics.causal_layer import summarize_blocks
from crlkit.metrics.information import mic_and_tic
from crlkit.models.concept.base import ConceptModel
from crlkit.models.concept.units import DEFAULT_KNOTS, KNOT_COUNT, compute_valid_range
from crlkit.models.layout import order_features

MIC_SAMPLE_COUNT = 1_000  # MIC depends on the sample size, so all comparisons use this one
MIN_ROWS = 20


def get_labelled_rows(data: Snapshots) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the indices of the rows with no missing factor, and their factors (rows, K)."""
    if data.factors is None:
        raise ValueError("data must have true factors; data.factors is None.")
    if vector_names := [variable.name for variable in data.variables if len(variable.columns) > 1]:
        raise ValueError(f"A concept is a scalar, but {vector_names[0]} has several columns.")
    factors = data.factors[:, [variable.columns[0] for variable in data.variables]]
    rows = np.flatnonzero(~np.isnan(factors).any(axis=1))
    if len(rows) < MIN_ROWS:
        raise ValueError(f"data needs {MIN_ROWS} rows with no missing factor; got {len(rows)}.")
    rows = np.random.default_rng(0).permutation(rows)  # data files are often sorted
    return rows, factors[rows]


def compute_mic_matrix(model: ConceptModel, data: Snapshots) -> pd.DataFrame:
    """Compute the MIC of each of a model's concepts (rows) with each true factor (columns)."""
    rows, factors = get_labelled_rows(data)
    concepts = summarize_blocks(
        model.encode(data.images[rows[:MIC_SAMPLE_COUNT]]), list(model.blocks.values())
    )
    return pd.DataFrame(
        mic_and_tic(concepts, factors[:MIC_SAMPLE_COUNT])[0], list(model.blocks), data.names
    )


def align(model: ConceptModel, data: Snapshots) -> ConceptModel:
    """Name a model's concepts after the variables of `data`, in place, and return the model.

    Variables and concepts are matched one to one, to maximize the total MIC. `do` then takes values
    in the variables' units, and `encode_frame` returns them. The weights are unchanged. A model
    that was trained with labels already has names, and is returned unmodified.
    """
    if not isinstance(model, ConceptModel):
        raise TypeError(f"model must be a ConceptModel to be aligned; got {type(model).__name__}.")
    if not isinstance(data, Snapshots):
        raise TypeError(f"data must be Snapshots with true factors; got {type(data).__name__}.")
    if model.labelled:
        return model
    data = order_features(data, model)
    rows, factors = get_labelled_rows(data)
    rows, factors = rows[:20_000], factors[:20_000]
    latents, k = model.encode(data.images[rows]), model.k
    blocks = np.arange(k * model.config.dims).reshape(k, -1)
    concepts = summarize_blocks(latents, blocks.tolist())
    mic_matrix = mic_and_tic(factors[:MIC_SAMPLE_COUNT], concepts[:MIC_SAMPLE_COUNT])[0]
    variable_indices, concept_indices = linear_sum_assignment(mic_matrix, maximize=True)

    knots = np.tile(DEFAULT_KNOTS, (k, 1))
    knot_latents = knots[..., None].repeat(model.config.dims, axis=2)
    for i, (variable, concept) in enumerate(zip(variable_indices, concept_indices, strict=True)):
        knots[i], knot_latents[i] = _match_quantiles(
            factors[:, variable], concepts[:, concept], latents[:, blocks[concept]]
        )
    order = [*concept_indices, *np.setdiff1d(range(k), concept_indices)]
    variables = tuple(
        replace(data.variables[i], range=compute_valid_range(data.variables[i], factors[:, i]))
        for i in variable_indices
    )
    model.assign_names(order, variables, knots, knot_latents)
    return model


def match_concepts(model: ConceptModel, data: Snapshots) -> list[str]:
    """The name of the concept of each variable of `data`, in a labelled or aligned `model`."""
    names = model.aligned_names
    return [names[i] for i in match_names(names, data.names, "the model")]


def _match_quantiles(
    factor: NDArray, concept: NDArray, latents: NDArray
) -> tuple[NDArray, NDArray]:
    """Return knots in the units of `factor`, and the latents at the same quantile of `concept`."""
    is_increasing = (
        np.ptp(factor) * np.ptp(concept) == 0 or spearmanr(factor, concept).statistic > 0
    )
    sorted_latents = latents[np.argsort(concept if is_increasing else -concept)]
    values, starts, counts = np.unique(np.sort(factor), return_index=True, return_counts=True)
    mean_latents = np.add.reduceat(sorted_latents, starts) / counts[:, None]  # averaged over ties
    knots = np.interp(np.linspace(0, len(values) - 1, KNOT_COUNT), range(len(values)), values)
    return knots, np.transpose([np.interp(knots, values, column) for column in mean_latents.T])
