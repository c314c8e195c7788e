"""The two-stage methods, citris-nf and ivae, and their autoencoder."""

import numpy as np
import pytest
import torch

import crlkit
from crlkit import data, models
from crlkit.models.temporal.assignment import agreement


@pytest.fixture(autouse=True)
def seed_rng():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def autoencoder(smoke):
    return smoke(method="autoencoder", steps=400, width=16)


def test_agreement_is_a_signed_squared_correlation():
    (observational, interventional), targets = torch.randn(2, 99, 1), torch.rand(99, 3).round()
    targets[:, 2] = 0
    probabilities = (interventional - observational).sigmoid()
    r = np.corrcoef(probabilities.T.numpy(), targets.T[:2].numpy())[0, 1:]
    actual = agreement(observational, interventional, targets)[0].tolist()
    assert actual == pytest.approx([*r * abs(r), 0], abs=1e-5)


def test_autoencoder_reconstructs_images_and_ignores_targets(autoencoder, smoke, frames):
    images = frames.images[:200].astype(int)
    decoded = autoencoder.decode(autoencoder.encode(frames.images[:200]))
    assert np.abs(decoded - images).mean() < np.abs(images.mean(0) - images).mean() / 2
    inverted_targets = data.Trajectory(frames.images, ~frames.targets)
    expected = smoke(frames, "autoencoder").encode(frames.images[:9])
    actual = smoke(inverted_targets, "autoencoder").encode(frames.images[:9])
    assert np.array_equal(actual, expected)


def test_successor_mask_excludes_episode_boundaries(frames):
    trajectory = data.Trajectory(
        frames.images[:40], frames.targets[:39], episodes=np.arange(40) // 10
    )
    clips, has_successor = models.Autoencoder(trajectory).prepare(trajectory)
    assert np.array_equal(clips[0], frames.images[:32])
    assert (has_successor[0] == 0).nonzero()[:, 0].tolist() == [9, 19, 29]


@pytest.mark.parametrize(("method", "min_r2"), [("citris-nf", 0.85), ("ivae", 0.7)])
def test_second_stage_trains_with_frozen_autoencoder(
    method, min_r2, autoencoder, smoke, world, frames, tmp_path
):
    model = smoke(method=method, autoencoder=autoencoder, steps=400, hidden=32)
    assert crlkit.evaluate(model, world, steps=300).r2_diag > min_r2
    model.save(tmp_path / "model")
    loaded, images = crlkit.load(tmp_path / "model"), frames.images[:50]
    assert np.array_equal(loaded.encode(images), model.encode(images))
    assert np.array_equal(loaded.autoencoder.encode(images), autoencoder.encode(images))
    resumed = smoke(method=loaded)
    assert np.array_equal(resumed.autoencoder.encode(images), autoencoder.encode(images))
    assert resumed.provenance["autoencoder"]["steps"] == 400


@pytest.mark.parametrize("method", ["citris-nf", "ivae"])
@pytest.mark.parametrize("row_count", [3, 500])
def test_two_stage_methods_accept_feature_vectors(method, row_count, smoke, frames):
    vectors = np.c_[frames.factors[:row_count] * 1e3, np.ones(row_count)]
    model = smoke(data.Trajectory(vectors, frames.targets[: row_count - 1]), method)
    decoded = model.decode(model.encode(vectors))
    assert decoded.shape == vectors.shape
    assert np.isfinite(decoded).all()


def test_first_stage_interrupt_stops_both_stages_and_training_resumes(smoke, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(models.Autoencoder, "loss", raise_interrupt)
        model = smoke(method="citris-nf", first_stage="autoencoder")
    assert (model.provenance["interrupted"], model.provenance["steps"]) == (True, 0)
    provenance = smoke(method=model).provenance
    assert (provenance["interrupted"], provenance["steps"]) == (False, 20)
    assert provenance["autoencoder"]["steps"] == 5


def test_incompatible_autoencoder_is_rejected(autoencoder, smoke):
    for options, message in [
        ({"autoencoder": "teapot-minimal"}, "must be a trained Autoencoder"),
        ({"latents": 9}, "omit those options"),
        ({"method": "citris-vae"}, "no option autoencoder"),
        ({"data": data.Trajectory(np.eye(4), np.eye(3))}, "takes images of shape"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            smoke(**{"method": "citris-nf", "autoencoder": autoencoder} | options)


def test_supplied_autoencoder_stays_frozen_even_if_untrained(smoke):
    model = smoke(method="ivae", autoencoder=smoke(method="autoencoder", steps=0))
    assert model.provenance["autoencoder"]["steps"] == 0
