import numpy as np
import pytest
from scipy.spatial import KDTree

from crlkit import design, metrics
from crlkit.worlds import Tiles


@pytest.mark.parametrize("k", range(2, 17))
def test_trajectory_is_valid_for_every_k(k):
    frames = Tiles(k).trajectory(200, design.minimal(k))
    assert frames.images.shape == (200, 24, 24, 3)
    assert np.abs(frames.factors).max() <= 1
    assert frames.graph.sum(axis=0).tolist() == [min(k, 3)] * k


def test_seed_determines_trajectory():
    a, b, c = (Tiles(3).trajectory(50, design.minimal(3), seed) for seed in (1, 1, 2))
    assert np.array_equal(a.images, b.images)
    assert not np.array_equal(a.images, c.images)


@pytest.mark.parametrize(("kind", "depends_on_past"), [("perfect", False), ("soft", True)])
def test_only_soft_interventions_depend_on_previous_frame(kind, depends_on_past):
    frames = Tiles(4, interventions=kind, size=4).trajectory(20_000, design.bernoulli(4, 0.3))
    previous, current = frames.factors[:-1, 0], frames.factors[1:, 0]
    is_target = frames.targets[:, 0]
    correlation = np.corrcoef(previous[is_target], current[is_target])[0, 1]
    assert (abs(correlation) > 0.1) == depends_on_past
    assert np.corrcoef(previous[~is_target], current[~is_target])[0, 1] > 0.5


def test_rendering_is_injective():
    data = Tiles(3, size=4).independent(20_000)
    pixels = data.images.reshape(len(data), -1).astype(float)
    nearest = KDTree(pixels).query(pixels[:2000], k=2)[1][:, 1]
    assert np.abs(data.factors[nearest] - data.factors[:2000]).max() < 0.35


@pytest.mark.parametrize("seed", range(3))
def test_pixels_and_principal_components_are_entangled(seed):
    data = Tiles(6, seed, size=6).independent(3_000)
    r2 = np.corrcoef(data.factors.T, data.images.reshape(len(data), -1).T)[:6, 6:] ** 2
    assert r2.max(axis=1).mean() < 0.5
    assert metrics.pca_control(data).r2_diag < 0.5


def test_design_is_matched_by_variable_name():
    plan = design.Design(["000", "011"], names=["C2", "C1"])
    assert Tiles(2).trajectory(99, plan).targets.any(axis=0).tolist() == [True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tiles(17), "2 to 16"),
        (lambda: Tiles(1), "2 or more"),
        (lambda: Tiles(interventions="hard"), "'perfect' or 'soft'"),
        (lambda: Tiles(3).trajectory(9, design.minimal(4)), "design must be .*unexpected: 'C4'"),
        (lambda: Tiles(3).trajectory(10**9, design.minimal(3)), "limit is 8 GiB"),
        (lambda: Tiles(3).render(np.zeros((2, 4))), r"\(N, 3\)"),
    ],
)
def test_invalid_arguments_raise_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
