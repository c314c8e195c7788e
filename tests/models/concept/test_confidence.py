"""Edge confidence, the diagnosis of concept models, and their fallbacks."""

import copy

import numpy as np
import pytest
import torch

import crlkit
from crlkit import data, models, plots, worlds
from crlkit.training.fallback import compute_interaction


@pytest.fixture(scope="module")
def snapshots():
    """a → b is nonlinear, and c → d is linear Gaussian."""
    rng = np.random.default_rng(0)
    a, (c, *noise) = rng.uniform(-1.7, 1.7, 4_000), rng.normal(size=(3, 4_000))
    values = np.c_[a, a**2 + 0.4 * noise[0], c, c + noise[1]]
    return data.Snapshots(values @ rng.normal(size=(4, 8)), values, variables=list("abcd"))


@pytest.fixture(scope="module")
def model(smoke, snapshots):
    return smoke(snapshots, "do-vae", labels=0.2, steps=600)


def test_summaries_and_drawings_mark_the_unoriented_edge(model, tmp_path):
    edges = {frozenset(edge): info for *edge, info in model.to_networkx().edges(data=True)}
    assert {pair: info["unoriented"] for pair, info in edges.items()} == {
        frozenset("ab"): False,
        frozenset("cd"): True,
    }
    assert model.edge_confidence.loc["a", "b"] == edges[frozenset("ab")]["confidence"] > 0.9
    assert repr(model).count("unoriented") == 1
    texts = [text.get_text() for text in plots.causal_graphs({"": model}, "dcba").axes[0].texts]
    assert {f"{info['confidence']:.2f}" for info in edges.values()} <= set(texts)
    assert "dashed: unoriented" in texts
    model.save(tmp_path / "model")
    assert crlkit.load(tmp_path / "model").edge_confidence.equals(model.edge_confidence)


def test_diagnosis_finds_the_near_tie_and_a_missing_edge(model, snapshots):
    report = crlkit.diagnose(model, data.Snapshots(snapshots.images))
    assert list(report.causes) == ["near ties"]
    assert report.table["passed"].tolist() == [True, True, False, False]
    assert plots.diagnosis(report).axes[0].get_xlabel() == "child"
    wrong_model = copy.deepcopy(model)
    wrong_model.scm.graph[0, 1] = False
    assert "dependent noise" in crlkit.diagnose(wrong_model, snapshots).causes


def test_features_without_labels_give_no_confident_edge(smoke, snapshots):
    model = smoke(snapshots, "do-vae")
    assert model.graph.any()
    assert model.edge_confidence.max(axis=None) <= 0.25
    assert list(crlkit.diagnose(model, snapshots).causes)[:2] == [
        "unidentified concepts",
        "poor reconstruction",
    ]


def test_other_methods_claim_no_confidence(smoke, snapshots):
    model = smoke(snapshots, "causal-vae", labels=1)
    assert model.edge_confidence.isna().all(axis=None)
    assert "near ties" not in crlkit.diagnose(model, snapshots).causes


def test_confidence_follows_the_names_after_alignment():
    model = crlkit.pretrained("pendulum-no-labels")
    assert model.order.tolist() != sorted(model.order.tolist())
    assert ((model.edge_confidence > 0.5) == worlds.Pendulum().graph).all(axis=None)
    assert crlkit.diagnose(model, worlds.Pendulum().snapshots(3_000)).passed


def test_interaction_counts_what_the_latents_determine_and_not_noise():
    class MeanDecoder:
        def encode(self, images):
            return images[:, :1]

        def decode(self, latents):
            return np.zeros((len(latents), 3))

    z, noise = np.random.default_rng(0).normal(size=(2, 3_000))
    snapshots = data.Snapshots(np.c_[z, z, 2**0.5 * noise])
    assert compute_interaction(MeanDecoder(), snapshots) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("interaction", [0.01, 0.1])
def test_interacting_concepts_get_a_joint_decoder(smoke, monkeypatch, interaction):
    schedule = models.Schedule(2, 16)
    monkeypatch.setitem(models.DoVAE.presets, "quick", schedule)
    monkeypatch.setitem(models.concept.base.CONVOLUTIONAL_PRESETS, "quick", schedule)
    monkeypatch.setattr("crlkit.training.fallback.compute_interaction", lambda *_: interaction)
    snapshots, options = worlds.Flow(12).snapshots(200), {"preset": "quick", "labels": 1}
    assert smoke(snapshots, "do-vae", **options).config.convolutional == (interaction == 0.1)
    assert not smoke(snapshots, "do-vae", additive=True, **options).config.convolutional


@pytest.mark.parametrize(("causes", "trust"), [({"dependent noise": ""}, 0.03), ({}, 0.1)])
def test_dependent_noise_lowers_the_trust_in_pseudo_labels(smoke, monkeypatch, causes, trust):
    monkeypatch.setitem(models.DoVAE.presets, "quick", models.Schedule(2, 16))
    report = type("Report", (), {"causes": causes})
    monkeypatch.setattr("crlkit.training.fallback.diagnose_concepts", lambda *_, **__: report)
    assert smoke(worlds.Flow(12).snapshots(200), "do-vae", preset="quick").config.trust == trust


def test_convolutional_counterfactual_keeps_the_detail_of_the_image(smoke):
    snapshots = worlds.Faces(size=16).snapshots(200)
    model, images = smoke(snapshots, "do-vae", labels=1), snapshots.images[:20]
    with torch.no_grad():  # the decoder now ignores the concepts, so nothing may change
        for layer in model.decoder.palette[0], model.decoder.projection[0]:
            layer.weight[:, : model.k] = 0
    assert np.array_equal(model.do(images, {"smile": 1}), images)
    assert not np.array_equal(model.decode(model.encode(images)), images)
