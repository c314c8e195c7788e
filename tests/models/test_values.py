"""Values keep their meaning in a model, and options that would be ignored are errors."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

import crlkit
from crlkit import data, design, metrics, worlds
from tests.helpers import have_equal_weights

EPOCH = 1.7e9  # a Unix timestamp, at which float32 has a resolution of 128


def create_feature_frames(offset):
    rng = np.random.default_rng(0)
    features = np.c_[offset + np.arange(200) / 4, rng.normal(size=(200, 2))]
    return data.Trajectory(features, design.minimal(2).sample(199, rng), features[:, :2])


@pytest.mark.parametrize("method", ["citris-vae", "citris-nf", "do-vae"])
def test_timestamps_give_the_latents_of_centered_features(smoke, method, tmp_path):
    frames, centered_frames = create_feature_frames(EPOCH), create_feature_frames(-199 / 8)
    smoke(frames, method, steps=2).save(tmp_path / "model")
    model, reference = crlkit.load(tmp_path / "model"), smoke(centered_frames, method, steps=2)
    latents = model.encode(frames.images)
    assert (latents == reference.encode(centered_frames.images)).all()
    decoded = reference.decode(latents) + np.array([EPOCH + 199 / 8, 0, 0])
    assert (model.decode(latents) == decoded).all()
    frames.images[:, 1:] = 0
    assert len(np.unique(model.encode(frames.images), axis=0)) == 200


def test_a_borrowed_autoencoder_keeps_its_offset(smoke):
    frames = create_feature_frames(EPOCH)
    autoencoder = smoke(frames, "autoencoder", steps=1)
    model = smoke(create_feature_frames(EPOCH + 20), "citris-nf", steps=0, autoencoder=autoencoder)
    assert model.layout.feature_offset == autoencoder.layout.feature_offset
    assert (model.autoencoder.encode(frames.images) == autoencoder.encode(frames.images)).all()


def test_a_frozen_encoder_receives_the_original_features(smoke):
    frames, inputs = create_feature_frames(1e5), []
    encoder = torch.nn.Linear(3, 4)
    encoder.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    smoke(frames, "citris-nf", steps=0, encoder=encoder).encode(frames.images)
    assert (inputs[-1].numpy() == frames.images.astype("float32")).all()


def test_timestamps_as_labels_keep_their_units(smoke):
    frames = create_feature_frames(EPOCH)
    model = smoke(frames, "condition-vae", labels=1, steps=0)
    times = frames.factors[:, 0]
    latents = model.interpolate_latents("C1", times)
    np.testing.assert_allclose(latents[:, 0], (times - times.mean()) / times.std(), atol=1e-5)
    columns = model.to_columns(np.c_[latents, latents])
    np.testing.assert_allclose(columns["C1"], times, rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["pendulum-labels", "pendulum-no-labels"])
def test_do_refuses_a_value_outside_the_range(name):
    model, images = crlkit.pretrained(name), worlds.Pendulum().snapshots(2).images
    for value in 1.57, 55, [100, 148]:
        with pytest.raises(ValueError, match="light must be from 60 to 147.*extrapolate=True"):
            model.do(images, {"light": value})
    outputs = [model.do(images, {"light": value}, extrapolate=True) for value in (1.57, 55, 60)]
    assert len({output.tobytes() for output in outputs}) == 3
    assert (model.do(images, {"light": 60}) == outputs[2]).all()


def test_the_range_of_an_undeclared_variable_comes_from_its_labels(smoke):
    labels = np.linspace(100, 200, 101)
    snapshots = data.Snapshots(labels[:, None], labels, variables=["depth"])
    model = smoke(snapshots, "condition-vae", labels=1, steps=0)
    with pytest.raises(ValueError, match="depth must be from 95 to 205; got 1.5"):
        model.do(snapshots.images, {"depth": 1.5})


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_train_and_encode_refuse_integer_images_of_0_and_1(smoke, frames, dtype):
    model, images = smoke(steps=0), (frames.images[:100] > 99).astype(dtype)
    with pytest.raises(ValueError, match="only 0 and 1"):
        smoke(data.Snapshots(images), "beta-vae", concepts=1)
    with pytest.raises(ValueError, match="only 0 and 1"):
        model.encode(images)
    assert model.encode(images / 255).shape == model.encode(0 * images).shape


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("do-vae", {"convolutional": True, "additive": False}, "additive=False has no effect"),
        ("do-vae", {"labels": 1, "locality": 0.02}, "locality=0.02 .* with convolutional"),
        ("do-vae", {"labels": 1, "regions": False}, "regions=False .* with labels"),
        ("do-vae", {"regions": False, "trust": 1}, "trust=1 .* with regions=False"),
        ("do-vae", {"swaps": False, "do_effect": False}, "do_effect=False .* with swaps=False"),
        ("beta-vae", {"label_noise": 1}, "label_noise=1 .* without labels"),
        (metrics.Reader, {"labels": 1, "width": 0}, "width must be an integer, 1 or more"),
        (metrics.Reader, {"labels": 1, "width": 2.5}, "width must be an integer"),
    ],
)
def test_unused_or_invalid_option_is_an_error(smoke, method, options, message):
    with pytest.raises(ValueError, match=message):
        smoke(worlds.Faces(size=8).snapshots(100), method, **options)


def test_convolutional_concept_model_refuses_identical_images(smoke):
    snapshots = data.Snapshots(np.full((100, 8, 8, 3), 9, "uint8"))
    with pytest.raises(ValueError, match="all the same"):
        smoke(snapshots, "do-vae", concepts=2, convolutional=True)


@contextmanager
def use_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode, use_float64])
@pytest.mark.parametrize("method", ["citris-vae", "do-vae"])
def test_global_torch_settings_do_not_change_results(smoke, frames, context, method, tmp_path):
    dataset = data.Trajectory(frames.images[:200], frames.targets[:199], frames.factors[:200])

    def train_and_evaluate():
        smoke(dataset, method, steps=2).save(tmp_path / "model")
        model = smoke(dataset, crlkit.load(tmp_path / "model"), steps=1)
        return model, crlkit.evaluate(model, dataset, steps=2).r2_diag

    expected_model, expected_score = train_and_evaluate()
    with context():
        model, score = train_and_evaluate()
    assert have_equal_weights(model, expected_model)
    assert score == expected_score
