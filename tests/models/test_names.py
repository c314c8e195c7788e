"""Features, variables and concepts are matched by name, and keep their names."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crlkit
from crlkit import data, design, metrics, worlds
from crlkit._internal.names import match_names
from crlkit.models import serialization
from tests.helpers import have_equal_weights

FLOW = worlds.Flow(12)


@pytest.fixture(scope="module")
def table():
    return pd.DataFrame(FLOW.sample(300), range(900, 600, -1), FLOW.names)


@pytest.fixture(scope="module")
def feature_model(smoke, table):
    snapshots = data.Snapshots(table, table.to_numpy(), variables=FLOW.names)
    return smoke(snapshots, "do-vae", labels=1)


def reverse_variables(snapshots):
    return data.Snapshots(
        snapshots.images, snapshots.factors[:, ::-1], variables=snapshots.names[::-1]
    )


@given(st.lists(st.text(), min_size=1, unique=True).flatmap(st.permutations))
def test_match_names_inverts_any_permutation(names):
    expected = sorted(names)
    assert [names[i] for i in match_names(names, expected, "x")] == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Sun", "rain"], "missing: 'sun'; unexpected: 'Sun'"),
        (["sun", "rain", "sun"], "repeated: 'sun'"),
        ([1, 0], "unexpected: '1' and '0'"),
        (["C1"], "missing: 'sun' and 'rain'"),
    ],
)
def test_mismatched_names_are_an_error(names, message):
    with pytest.raises(ValueError, match=message):
        match_names(names, ["sun", "rain"], "x")


def test_features_are_matched_by_name_after_loading(feature_model, table, tmp_path):
    feature_model.save(tmp_path / "model")
    model, expected = crlkit.load(tmp_path / "model"), feature_model.encode(table.to_numpy())
    assert model.feature_names == FLOW.names
    assert (model.encode(table.iloc[:, ::-1]) == expected).all()
    with pytest.raises(ValueError, match="missing: 'hole'; unexpected: 'Hole'"):
        model.encode(table.rename(columns={"hole": "Hole"}))


def test_bool_and_nullable_feature_columns_are_encoded(feature_model, table):
    mixed = table.assign(ball=table.ball > 9, hole=table.hole.round().astype("Int64"))
    assert (feature_model.encode(mixed) == feature_model.encode(mixed.to_numpy(float))).all()


def test_do_returns_a_frame_with_the_labels_of_its_input(feature_model, table):
    reversed_table, values = table.iloc[:, ::-1], {"ball": 30}
    for function in feature_model.do, FLOW.do:
        expected = pd.DataFrame(function(table.to_numpy(), values), table.index, table.columns)
        pd.testing.assert_frame_equal(function(reversed_table, values), expected.iloc[:, ::-1])
    assert (FLOW.render(reversed_table) == FLOW.render(table.to_numpy())).all()


def test_evaluation_matches_the_features_of_a_dataset(feature_model, table):
    datasets = [
        data.Snapshots(features, table.to_numpy(), variables=FLOW.names)
        for features in (table, table.iloc[:, ::-1])
    ]
    first, second = (crlkit.evaluate(feature_model, dataset, steps=0) for dataset in datasets)
    assert (first.mic, first.mcc) == (second.mic, second.mcc)
    first, second = (metrics.Dials(feature_model, dataset) for dataset in datasets)
    assert (first.latents == second.latents).all()


def test_further_training_matches_features_and_targets(smoke):
    sequence = worlds.Tiles(3, size=8).trajectory(200, design.minimal(3))
    features, names = pd.DataFrame(sequence.factors, columns=["x", "y", "z"]), ["a", "b", "c"]
    frames = data.Trajectory(features, sequence.targets, variables=names)
    reversed_frames = data.Trajectory(
        features.iloc[:, ::-1], sequence.targets[:, ::-1], variables=names[::-1]
    )
    first, second = (
        smoke(dataset, smoke(frames, steps=2), steps=2) for dataset in (frames, reversed_frames)
    )
    assert have_equal_weights(first, second)
    with pytest.raises(ValueError, match="missing: 'c'; unexpected: 'd'"):
        smoke(data.Trajectory(features, sequence.targets, variables=["a", "b", "d"]), first)


@pytest.mark.parametrize("method", ["do-vae", "condition-vae", metrics.Reader])
def test_labels_in_another_order_train_the_same_latents(smoke, method):
    snapshots, settings = FLOW.snapshots(200), {"labels": 1, "steps": 2}
    first, second = (
        smoke(dataset, smoke(snapshots, method, **settings), **settings)
        for dataset in (snapshots, reverse_variables(snapshots))
    )
    assert first.blocks == second.blocks
    assert have_equal_weights(first, second)


@pytest.mark.parametrize("labels", [0, 1])
def test_aligned_names_survive_further_training(smoke, labels):
    model, snapshots = crlkit.pretrained("pendulum-no-labels"), worlds.Pendulum().snapshots(200)
    blocks = model.blocks
    smoke(reverse_variables(snapshots), model, steps=1, labels=labels)
    assert list(model.blocks.items()) == list(blocks.items())
    assert model.aligned_names == snapshots.names


def test_further_training_on_other_labels_is_an_error(smoke, feature_model, table):
    snapshots = data.Snapshots(table, table.to_numpy(), variables=[*FLOW.names[:3], "gap"])
    with pytest.raises(ValueError, match="missing: 'hole'; unexpected: 'gap'"):
        smoke(snapshots, feature_model, labels=1)


def test_an_unnamed_concept_does_not_take_a_variable_name(smoke, table):
    snapshots = data.Snapshots(table, table.to_numpy()[:, :2], variables=["z1", "z2"])
    model = smoke(snapshots, "condition-vae", labels=1, concepts=3, steps=0)
    assert (model.names, model.aligned_names) == (("z1", "z2", "z2_"), ("z1", "z2"))


@pytest.mark.parametrize("name", ["pendulum-labels", "pendulum-no-labels"])
def test_encode_frame_has_the_units_of_the_variables(name):
    model, snapshots = crlkit.pretrained(name), worlds.Pendulum().snapshots(300, held_out=True)
    frame = model.encode_frame(snapshots.images)
    assert tuple(frame) == snapshots.names
    assert ((frame - snapshots.factors).abs().mean() < 0.1 * snapshots.factors.std(axis=0)).all()
    with pytest.raises(ValueError, match="variables' units"):
        model.decode(frame)


def test_encode_frame_names_latents_without_units(smoke, table):
    model = smoke(data.Snapshots(table), "beta-vae", concepts=1, dims=2, nuisance=1, steps=1)
    frame, latents = model.encode_frame(table), model.encode(table)
    assert list(frame) == ["z0[0]", "z0[1]", "latent 2"]
    assert frame.index.equals(table.index)
    assert (model.decode(frame.iloc[:, ::-1]) == model.decode(latents)).all()


def test_a_format_2_checkpoint_without_ranges_keeps_its_units(feature_model, table, tmp_path):
    record = json.loads(serialization.to_json(feature_model.create_record()))
    variables = [variable | {"range": None} for variable in record["layout"]["variables"]]
    record["layout"] = {"variables": variables, "shape": [4]}
    serialization.write_checkpoint(tmp_path / "model", feature_model.state_dict(), record)
    model = crlkit.load(tmp_path / "model")
    assert model.feature_names is None
    pd.testing.assert_frame_equal(model.encode_frame(table), feature_model.encode_frame(table))


def test_a_model_with_default_names_is_matched_to_a_world_in_order():
    model = crlkit.pretrained("flow-labels")
    variables = [replace(v, name=f"C{i}") for i, v in enumerate(model.layout.variables, 1)]
    model.layout = replace(model.layout, variables=tuple(variables))
    editor = metrics.Dials(model, worlds.Flow())
    assert editor.compute_true_factors(0, {"C4": 7})[0, 3] == 7
    assert crlkit.evaluate(model, worlds.Flow(), steps=0).cause_error < 0.1


@pytest.mark.parametrize("name", ["hieght", "ball"])
def test_noise_of_anything_but_an_effect_is_an_error(name):
    world = worlds.Flow()
    world.noise = {name: (0, 1)}
    with pytest.raises(
        ValueError, match=f"noise has '{name}'.*'ball', 'height', 'flow' and 'hole'"
    ):
        world.sample(5)
