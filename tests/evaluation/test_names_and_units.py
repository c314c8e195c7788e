"""Scores do not depend on the order of named columns, or on the unit of an angle."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import crlkit
from crlkit import data, metrics, worlds
from crlkit.evaluation.triplets import compute_reader_error

IDENTITY_MODEL = SimpleNamespace(encode=lambda features: features)


def create_angle_data(bounds):
    phase = np.random.default_rng(0).random(1_000)
    variable = data.Variable("heading", (0,), "angle", bounds)
    features = np.c_[np.cos(2 * np.pi * phase), np.sin(2 * np.pi * phase)]
    return data.Snapshots(features, np.interp(phase, (0, 1), bounds), variables=[variable])


def test_evaluate_matches_a_frame_of_factors_in_reversed_order():
    snapshots = worlds.Pendulum().snapshots(300, held_out=True)
    factors = pd.DataFrame(snapshots.factors, columns=snapshots.names).iloc[:, ::-1]
    dataset = data.Snapshots(snapshots.images, factors)
    assert crlkit.evaluate(crlkit.pretrained("pendulum-labels"), dataset, steps=0).mic > 0.99


def test_array_metrics_match_frames_by_name():
    world = worlds.Pendulum()
    table = pd.DataFrame(world.sample(300), columns=world.names)
    graph, reversed_table = pd.DataFrame(world.graph, world.names, world.names), table.iloc[:, ::-1]
    blocks = {name: [i] for i, name in enumerate(world.names)}
    for variables in None, world.variables:
        assert (
            metrics.score_latents(table, reversed_table, blocks, variables, steps=100).r2_diag
            > 0.95
        )
    expected = metrics.score_layer(table.to_numpy(), table.to_numpy(), world.graph)
    assert metrics.score_layer(table, reversed_table, graph) == pytest.approx(expected)
    assert metrics.compare_graphs(graph.iloc[[1, 2, 3, 0], ::-1], graph).shd == 0
    with pytest.raises(ValueError, match="missing: 'light'"):
        metrics.compare_graphs(graph.rename(index={"light": "sun"}), graph)


@pytest.mark.parametrize("bounds", [(0, 360), (-180, 180), (0, 1), (0, 24)])
def test_the_range_of_an_angle_is_its_period(bounds):
    dataset = create_angle_data(bounds)
    scores = crlkit.evaluate(IDENTITY_MODEL, dataset, steps=200)
    assert min(scores.r2_diag, scores.spearman_diag, scores.mcc) > 0.995
    model = SimpleNamespace(encode=np.asarray, decode=np.asarray, blocks={"heading": [0, 1]})
    decoded = metrics.Dials(model, dataset).generate_images(0, {"heading": np.mean(bounds)})
    np.testing.assert_allclose(decoded, [[-1, 0]], atol=0.02)


def test_reader_predicts_an_angle_in_its_own_units(smoke):
    dataset = create_angle_data((0, 360))
    reader = smoke(dataset, metrics.Reader, labels=1, steps=150, width=16)
    predictions = reader.encode_frame(dataset.images)["heading"]
    assert np.median(np.abs(predictions - dataset.factors[:, 0])) < 5
    assert compute_reader_error(reader, dataset.images, dataset) < 5 / 180


def test_degrees_without_a_range_are_an_error():
    dataset = create_angle_data((0, 360))
    with pytest.raises(ValueError, match=r"range=\(0, 360\)"):
        metrics.compute_mcc(dataset.images, dataset.factors, [data.Variable("a", (0,), "angle")])


def test_scores_of_an_untrained_probe_are_none():
    dataset = create_angle_data((0, 360))
    scores = crlkit.evaluate(IDENTITY_MODEL, dataset, steps=0)
    probe_scores = {v for key, v in vars(scores).items() if key.startswith(("r2", "spearman"))}
    assert probe_scores == {None}
    assert repr(scores).startswith("MCC 1.000")
    with pytest.raises(ValueError, match="steps must be an integer, 0 or more; got -5"):
        crlkit.evaluate(IDENTITY_MODEL, dataset, steps=-5)
