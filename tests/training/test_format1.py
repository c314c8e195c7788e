"""Format 1 checkpoints, written by the first release, reproduce their recorded outputs."""

from pathlib import Path

import numpy as np
import pytest

import crlkit
from crlkit import metrics
from crlkit.models.temporal.two_stage import TwoStageModel
from tests.fixtures import record_format1

FIXTURE_DIRECTORY = Path(record_format1.__file__).with_name("format1")
FIXTURE_NAMES = sorted(path.stem for path in FIXTURE_DIRECTORY.glob("*.safetensors"))


def load_fixture(name):
    if name in record_format1.SHIPPED_WORLDS:
        return crlkit.pretrained(name)
    return crlkit.load(
        FIXTURE_DIRECTORY / f"{name}.safetensors", metrics.Reader if name == "reader" else None
    )


def assert_recorded_outputs(model, name):
    """Compare up to floating-point error, which differs between CPUs."""
    with np.load(FIXTURE_DIRECTORY / "outputs.npz") as archive:
        prefix = f"{name}/"
        expected = {
            key.removeprefix(prefix): archive[key] for key in archive if key.startswith(prefix)
        }
    images = expected.pop("images")
    actual = record_format1.compute_outputs(model, images)
    if name == "do-vae-faces":  # `do` adds the decoded difference to the input
        difference = expected["intervened"].astype(int) - expected["decoded"]
        expected["intervened"] = (images + difference).clip(0, 255).astype(np.uint8)
    assert actual.keys() == expected.keys()
    for key, array in expected.items():
        if array.dtype == np.uint8:
            np.testing.assert_allclose(actual[key].astype(int), array, atol=1, err_msg=key)
        elif array.dtype.kind == "f":
            np.testing.assert_allclose(actual[key], array, rtol=1e-4, atol=1e-4, err_msg=key)
        else:
            np.testing.assert_array_equal(actual[key], array, err_msg=key)


@pytest.mark.parametrize("name", [*FIXTURE_NAMES, *record_format1.SHIPPED_WORLDS])
def test_format1_checkpoint_reproduces_recorded_outputs(name, tmp_path):
    model = load_fixture(name)
    assert_recorded_outputs(model, name)
    model.save(tmp_path / "model")
    assert_recorded_outputs(crlkit.load(tmp_path / "model"), name)


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_migration_gives_the_state_that_the_same_run_has_today(name, current_models):
    """Weights depend on the CPU, but step counts and flags do not."""
    actual, expected = load_fixture(name).state_dict(), current_models[name].state_dict()
    flags = ("global_step", "is_fitted", "is_first_stage_trained", "binary_mask")
    for key in (key for key in expected if key.endswith(flags)):
        assert actual[key].equal(expected[key]), key


@pytest.fixture(scope="module")
def current_models():
    with pytest.MonkeyPatch.context() as patch:  # format 1 has only this first stage for a flow
        patch.setattr(
            TwoStageModel, "_select_first_stage", lambda self, _: self.default_first_stage
        )
        return {name: model for name, model, _ in record_format1.train_models()}
