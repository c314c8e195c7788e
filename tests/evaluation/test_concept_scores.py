import copy

import numpy as np
import pytest

import crlkit
from crlkit import data, metrics, results, worlds
from crlkit.evaluation.concept_scores import compute_counterfactual_errors

PENDULUM = worlds.Pendulum()


@pytest.fixture(scope="module")
def unlabelled_model():
    return crlkit.pretrained("pendulum-no-labels")


def test_the_oracle_is_perfect_only_without_noise():
    assert metrics.oracle(PENDULUM)["f1_mic"] == pytest.approx(1)
    assert 0.4 < metrics.oracle(worlds.Flow())["f1_mic"] < 0.6


def test_counterfactual_error_is_0_for_an_oracle_and_1_for_the_identity():
    snapshots = PENDULUM.snapshots(30)

    class IdentityModel:
        aligned_names = PENDULUM.names

        def do(self, images, values, extrapolate):
            return images

    class OracleModel:
        aligned_names = PENDULUM.names

        def do(self, images, values, extrapolate):
            return PENDULUM.counterfactual(snapshots.factors, values)

    for model, expected_ratio in (IdentityModel(), 1), (OracleModel(), 0):
        errors = compute_counterfactual_errors(model, PENDULUM, snapshots)
        assert (errors.error / errors.unchanged).tolist() == [expected_ratio] * 4


@pytest.mark.parametrize("name", ["pendulum-labels", "pendulum-no-labels", "flow-labels"])
def test_shipped_model_scores_match_provenance_and_results_table(name):
    model, world = crlkit.pretrained(name), worlds.Flow() if "flow" in name else PENDULUM
    scores = crlkit.evaluate(model, world, model.provenance["seed"], steps=0)
    (row,) = (
        results.table("do-vae").query(f"checkpoint == 'crlkit/shipped/{name}.safetensors'").iloc
    )
    for score in "mic", "f1_mic", "shd", "cause_error", "effect_error":
        assert getattr(scores, score) == pytest.approx(model.provenance["scores"][score], abs=0.01)
        assert getattr(scores, score) == pytest.approx(row[score], abs=0.01)


def test_align_uses_the_order_names_and_units_of_the_data(unlabelled_model):
    snapshots = PENDULUM.snapshots(1_000, 7)
    reordered = data.Snapshots(
        snapshots.images, snapshots.factors[:, [3, 1]] * [1, -10], variables=["p", "l"]
    )
    model = crlkit.align(copy.deepcopy(unlabelled_model), reordered)
    assert model.names[:2] == ("p", "l")
    assert model.blocks["l"] == unlabelled_model.blocks["light"]
    assert model.graph[:2, :2].tolist() == [[False, False], [True, False]]
    first, *_, last = model.leaders.values()
    assert (first.any(), last.tolist()) == (False, model.graph.tolist())
    expected = PENDULUM.counterfactual(snapshots.factors, {"light": 120}).astype(float)
    error = np.square(model.do(snapshots.images, {"l": -1_200}) - expected).mean()
    assert error < 0.05 * np.square(snapshots.images - expected).mean()


def test_evaluate_preserves_concept_names_and_reports_omitted_scores(smoke):
    snapshots = worlds.Flow(12).snapshots(400)
    model = smoke(snapshots, "beta-vae")
    scores = crlkit.evaluate(model, data.Snapshots(snapshots.images, snapshots.factors), steps=0)
    assert model.names == ("z0", "z1", "z2", "z3")
    assert (scores.shd, scores.f1_mic, scores.cause_error) == (None, None, None)
    for note in "only 200 images", "concepts were aligned", "no true graph", "pass a world":
        assert note in repr(scores)


def test_scores_are_invariant_to_column_order():
    model, snapshots = crlkit.pretrained("flow-labels"), worlds.Flow().snapshots(500)
    order = [2, 0, 3, 1]
    names, graph = np.take(snapshots.names, order).tolist(), snapshots.graph[np.ix_(order, order)]
    reordered = data.Snapshots(
        snapshots.images, snapshots.factors[:, order], variables=names, graph=graph
    )
    first, second = (crlkit.evaluate(model, source, steps=0) for source in (snapshots, reordered))
    assert (second.shd, second.f1_mic) == (0, pytest.approx(first.f1_mic))
