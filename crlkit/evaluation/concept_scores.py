"""Scores of a concept model: MIC, its causal layer, its graph and its counterfactuals."""

import copy
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from crlkit.data import Snapshots
from crlkit.evaluation.alignment import MIC_SAMPLE_COUNT, align, get_labelled_rows, match_concepts
from crlkit.metrics.causal_layer import score_layer, summarize_blocks
from crlkit.metrics.graphs import compare_graphs
from crlkit.metrics.information import mic_and_tic
from crlkit.models.concept.base import ConceptModel
from crlkit.worlds import CausalWorld


def compute_counterfactual_errors(
    model: ConceptModel, world: CausalWorld, data: Snapshots
) -> pd.DataFrame:
    """Intervene on each variable with its value in another image, in the model and the world.

    *error* is the mean squared error between the two results, and *unchanged* is that of a model
    that returns its input. Their ratio is 0 for a perfect model, and 1 for the identity.
    """
    assert data.factors is not None
    rows = {}
    for variable, name in zip(world.variables, match_concepts(model, data), strict=True):
        values = np.roll(data.factors[:, variable.columns[0]], 1)
        y_true = world.counterfactual(data.factors, {variable.name: values})
        predictions = model.do(data.images, {name: values}, extrapolate=True), data.images
        rows[variable.name] = [
            np.square(np.subtract(y_pred, y_true, dtype="f4")).mean() for y_pred in predictions
        ]
    return pd.DataFrame(rows, index=["error", "unchanged"], dtype=float).T


def score_concepts(
    model: ConceptModel, data: Snapshots, world: CausalWorld | None
) -> tuple[dict[str, Any], dict[str, list[int]], list[str]]:
    """Return the scores that `data` supports, each variable's latent indices, and notes.

    Up to 1,000 rows are scored. A model trained without labels is aligned on the remaining rows.
    """
    rows, factors = get_labelled_rows(data)
    if model.k < len(data.variables):
        raise ValueError(f"The model has {model.k} concepts for {len(data.variables)} variables.")
    n, notes = min(MIC_SAMPLE_COUNT, len(rows) // (1 if model.labelled else 2)), []
    test_data = data.take(rows[:n])
    if n < MIC_SAMPLE_COUNT:
        notes += [f"MIC is estimated from only {n} images, which increases its upward bias."]
    if not model.labelled:
        alignment_data = data.take(rows[n : 10 * MIC_SAMPLE_COUNT])
        model = align(copy.deepcopy(model), alignment_data)
        notes += ["The model had no labels, so its concepts were aligned to the true factors."]
    order = [model.names.index(name) for name in match_concepts(model, data)]
    concepts, latents = list(model.blocks.values()), model.encode(test_data.images)
    mic_matrix = mic_and_tic(summarize_blocks(latents, concepts), factors[:n])[0]

    best_concepts = order
    if not model.labelled:  # Appendix A.7: each factor takes its best concept, even a shared one
        alignment_latents = model.encode(alignment_data.images[:MIC_SAMPLE_COUNT])
        projections = summarize_blocks(alignment_latents, concepts)
        alignment_mic = mic_and_tic(projections, factors[n : n + MIC_SAMPLE_COUNT])[0]
        best_concepts = alignment_mic.argmax(axis=0)
    blocks = [concepts[i] for i in best_concepts]
    one_to_one = float(mic_matrix[order].diagonal().mean())
    if len(set(best_concepts)) < len(best_concepts):
        notes += [
            "MIC counts one concept for several variables. With a concept of its own for each, "
            f"it is {one_to_one:.3f}."
        ]
    scores: dict[str, Any] = score_layer(
        latents, factors[:n], test_data.graph, model.propagate, blocks
    )
    scores["mic_matrix"] = pd.DataFrame(mic_matrix, model.names, data.names)
    scores["mic_one_to_one"] = one_to_one
    if test_data.graph is None:
        notes += ["The data has no true graph, so there is no Pos, Neg, F1 or SHD."]
    else:
        scores |= asdict(
            compare_graphs(model.graph[np.ix_(order, order)], test_data.graph, temporal=False)
        )
    if world is None:
        notes += ["To compute the counterfactual error, pass a world."]
    else:
        errors = compute_counterfactual_errors(model, world, test_data)
        for role, group in errors.groupby(np.where(world.graph.any(axis=0), "effect", "cause")):
            scores[f"{role}_error"] = float(group["error"].sum() / group["unchanged"].sum())
    return scores, {name: concepts[i] for name, i in zip(data.names, order, strict=True)}, notes
