import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import crlkit
from crlkit.data import Snapshots, Trajectory, Variable

IMAGES, TARGETS = np.zeros((5, 6, 8, 3), "uint8"), np.eye(4, 2)


def test_float_grayscale_and_vector_inputs_are_converted():
    pixels = np.random.default_rng(0).integers(0, 256, (5, 6, 8), dtype="uint8")
    for inputs in (pixels, pixels / 255, pixels.astype(int)):
        images = Snapshots(inputs).images
        assert images.dtype == np.uint8
        assert np.array_equal(images, pixels[..., None])
    assert Snapshots([[-5, 300]]).images.tolist() == [[-5.0, 300.0]]


def test_tensors_and_channels_first_give_identical_images():
    pixels = np.random.default_rng(0).integers(0, 256, (5, 6, 8, 3), dtype="uint8")
    tensor = (torch.tensor(pixels).movedim(3, 1) / 255).requires_grad_()
    for inputs in (
        tensor,
        list(tensor),
        tensor.half(),
        pixels.astype(float),
        pixels.transpose(0, 3, 1, 2),
    ):
        assert np.array_equal(Trajectory(inputs, torch.eye(4, 2)).images, pixels)


def test_trajectory_accepts_lists_of_episodes():
    trajectory = Trajectory(
        [IMAGES[:2], IMAGES], [TARGETS[:1], TARGETS], [np.ones((2, 2)), np.ones((5, 2))]
    )
    assert trajectory.starts.tolist() == [0, 2, 3, 4, 5]
    assert (trajectory.targets[trajectory.starts] == np.vstack([TARGETS[:1], TARGETS])).all()
    assert len(Trajectory(np.stack([IMAGES] * 3), np.stack([TARGETS] * 3)).starts) == 12


def test_transition_between_episodes_is_excluded():
    assert Trajectory(IMAGES, TARGETS, episodes=list("aabbb")).starts.tolist() == [0, 2, 3]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"targets": np.eye(5, 2)}, "5 frames need 4 rows"),
        ({"targets": TARGETS / 2}, "only 0 and 1"),
        ({"images": np.full((5, 3), np.nan)}, "row 0 contains NaN"),
        ({"images": np.zeros((5, 3, 8, 4))}, "channels='first' or 'last'"),
        ({"images": np.zeros((5, 8, 3))}, "one color image"),
        ({"images": np.zeros((5, 8, 8, 8))}, "1 to 4 channels"),
        ({"images": np.full((5, 8, 8), -0.5)}, r"\(x \+ 1\) / 2"),
        ({"images": [np.zeros((8, 8)), np.zeros((8, 9))]}, "same shape"),
        ({"images": np.broadcast_to(np.uint8(0), (5, 10**5, 10**5))}, "limit is 8 GiB"),
        ({"images": [IMAGES, IMAGES], "targets": [TARGETS, np.eye(5, 2)]}, "Episode 1"),
        ({"images": np.full((5, 8, 8, 3), 200.5)}, "0 to 1"),
        ({"images": np.zeros(5)}, "shape"),
        ({"factors": np.zeros((4, 2))}, "each of 5 images"),
        ({"factors": np.zeros((5, 3))}, "3 columns"),
        ({"variables": ["a"]}, "2 columns for 1 variables"),
        ({"variables": [Variable("a", (0,)), Variable("b", (0,))]}, "share a factor column"),
        ({"episodes": range(5)}, "no transitions"),
        ({"regimes": range(5)}, "5 frames need 4 rows of regimes"),
        ({"regimes": [0.5, 1, 2, 3]}, r"pass the shape \(T - 1, 1\)"),
        ({"regimes": ["a", None, "a", "b"]}, "missing or infinite value in row 1"),
        ({"graph": np.eye(3)}, r"shape \(2, 2\)"),
    ],
)
def test_invalid_arrays_raise_descriptive_error(overrides, message):
    with pytest.raises(ValueError, match=message):
        Trajectory(**{"images": IMAGES, "targets": TARGETS} | overrides)


def test_feature_frame_keeps_names_and_precision():
    frame = pd.DataFrame(
        {
            "time": 1_700_000_000 + np.arange(5),
            "lit": np.arange(5) > 2,
            "count": pd.array(range(5), "Int64"),
        }
    )
    trajectory = Trajectory(frame, TARGETS)
    assert trajectory.feature_names == trajectory.take([0]).feature_names == tuple(frame)
    assert trajectory.images.tolist() == [[1_700_000_000 + i, i > 2, i] for i in range(5)]
    assert Snapshots(trajectory.images).feature_names is None


def test_target_columns_are_matched_by_name():
    targets = pd.DataFrame({"sun": [1, 1, 1, 1], "rain": [False] * 4})
    factors = pd.DataFrame({"rain": [7.0] * 5, "sun": [9.0] * 5})
    trajectory = Trajectory(IMAGES, targets, factors, variables=["rain", "sun"])
    assert (trajectory.targets[0].tolist(), trajectory.factors[0].tolist()) == ([0, 1], [7, 9])
    trajectory = Trajectory(IMAGES, targets, factors)
    assert (trajectory.names, trajectory.factors[0].tolist()) == (("sun", "rain"), [9, 7])
    assert Trajectory(IMAGES, TARGETS, factors).names == ("rain", "sun")
    with pytest.raises(ValueError, match="missing: 'snow'; unexpected: 'sun'"):
        Trajectory(IMAGES, targets, variables=["rain", "snow"])


@given(st.permutations(["x", "y", "hue", "noise"]))
def test_factor_columns_are_matched_by_name(order):
    factors = pd.DataFrame({"x": [0.0], "y": 1.0, "hue": 2.0, "noise": 3.0})[order]
    variables = [Variable("hue", (2,)), Variable("position", (0, 1), parts=("x", "y"))]
    others = [Variable("noise", (3,))]
    snapshots = Snapshots(IMAGES[:1], factors, variables=variables, others=others)
    assert snapshots.factors.tolist() == [[0, 1, 2, 3]]
    snapshots = Snapshots(IMAGES[:1], factors, others=others)
    assert snapshots.names == tuple(name for name in order if name != "noise")
    assert snapshots.factors.tolist() == [[*factors.loc[0, [*snapshots.names]], 3]]


def test_factor_frame_has_nullable_and_categorical_columns():
    factors = pd.DataFrame(
        {
            "lit": pd.array([True, None], "boolean"),
            "pet": pd.Categorical(["dog", None], ["cat", "dog"]),
        }
    )
    graph = pd.DataFrame([[0, 1], [0, 0]], ["pet", "lit"], ["pet", "lit"])
    snapshots = Snapshots(IMAGES[:2], factors, graph=graph)
    np.testing.assert_equal(snapshots.factors, [[1, 1], [np.nan, np.nan]])
    assert (snapshots.classes, snapshots.variables[1].is_binary) == ({"pet": ("cat", "dog")}, True)
    assert snapshots.graph.tolist() == [[0, 0], [1, 0]]
    with pytest.raises(ValueError, match="'pet' must be numeric.*pd.Categorical"):
        Snapshots(IMAGES[:2], factors.astype({"pet": str}))


def test_episodes_of_frames_are_matched_by_name():
    features = pd.DataFrame({"u": [1.0, 2.0], "v": [3.0, 4.0]})
    targets = pd.DataFrame({"a": [1], "b": [0]})
    factors = pd.DataFrame({"b": [6, 6], "a": [5, 5]})
    trajectory = Trajectory(
        *([frame, frame.iloc[:, ::-1]] for frame in (features, targets, factors))
    )
    assert (trajectory.feature_names, trajectory.names) == (("u", "v"), ("a", "b"))
    assert trajectory.images[:, 0].tolist() == [1, 2, 1, 2]
    assert trajectory.targets[trajectory.starts].tolist() == [[1, 0]] * 2
    assert trajectory.factors.tolist() == [[5, 6]] * 4


def test_regimes_replace_targets():
    assert Trajectory(IMAGES, regimes=pd.Series(list("abab"))).regimes.tolist() == list("abab")
    assert Trajectory(IMAGES, regimes=torch.eye(4, 2)).regimes.shape == (4, 2)
    trajectory = Trajectory([IMAGES[:2], IMAGES[:3]], regimes=[[7], [8, 9]])
    assert trajectory.regimes[trajectory.starts].tolist() == [7, 8, 9]
    assert set(trajectory.regimes) == {7, 8, 9}


@pytest.mark.parametrize("method", ["citris-vae", "citris-nf", "ivae"])
def test_method_that_requires_targets_rejects_regimes(method):
    features = np.random.default_rng(0).random((200, 4), "float32")
    trajectory = Trajectory(features, regimes=np.arange(199) % 3, variables=2)
    with pytest.raises(ValueError, match="requires intervention targets"):
        trajectory.check_has_targets()
    with pytest.raises(ValueError, match="requires intervention targets"):
        crlkit.train(method, trajectory, "smoke")
