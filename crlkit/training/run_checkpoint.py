"""The file of `train(checkpoint=)`: a model's checkpoint, plus the state of its run."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd
from torch import Tensor

from crlkit._internal.validation import format_list
from crlkit.models import Model, serialization
from crlkit.models.temporal.two_stage import TwoStageModel
from crlkit.training.checkpoints import RUN_PREFIX, restore_model
from crlkit.training.random_state import get_rng_devices, get_rng_state, set_rng_state
from crlkit.training.run_identity import hash_arrays
from crlkit.training.step import TrainingStep

ADVICE = "The file is unchanged. Pass another path as checkpoint, or delete the file to restart."


class RunCheckpoint:
    """Saves and restores the run of `model` that has these `settings`, and refuses any other.

    A resumed run repeats the seeded construction and `prepare`, which gives the same training
    examples. Only then does `restore` overwrite the model, the optimizers and the generators.
    """

    def __init__(self, path: str | os.PathLike, model: Model, settings: dict[str, Any]) -> None:
        self.path, self.model = Path(path).expanduser(), model
        self.settings = json.loads(serialization.to_json(settings))
        # The seed determines the weights of a new model. A trained one has its own.
        self.initial_weights = hash_arrays(model.parameters()) if model.global_step > 0 else None
        self.tensors: dict[str, Tensor] = {}
        self.record: dict[str, Any] = {}
        if self.path.exists():
            self.tensors, self.record = serialization.read_checkpoint(self.path)
            run = self.record.get("run", {})
            if self.initial_weights and self.initial_weights == run.get("weights"):
                # `model` is the one that this run returned, so it stands for the initial model.
                self.initial_weights = run["initial_weights"]
            self._check_identity(self.record)
        self.is_finished = self.record.get("run", {}).get("stage") == "finished"

    def _check_identity(self, record: dict[str, Any]) -> None:
        if "run" not in record:
            raise ValueError(f"{self.path} is a saved model, not the checkpoint of a run. {ADVICE}")
        saved, current = record["run"]["settings"], self.settings
        differences = [name for name in saved | current if saved.get(name) != current.get(name)]
        if record["run"]["initial_weights"] != self.initial_weights:
            differences.append("the initial weights")
        if differences:
            raise ValueError(
                f"{self.path} is the checkpoint of another run, which differs in "
                f"{format_list(differences)}. {ADVICE}"
            )

    def restore_finished_stages(self) -> None:
        """Restore the whole model if the run has finished; otherwise a finished first stage."""
        model, prefix = self.model, "first_stage."
        if self.is_finished:
            restore_model(model, self.tensors, self.record)
        elif isinstance(model, TwoStageModel) and self.tensors.get("is_first_stage_trained"):
            model.get_submodule("first_stage").load_state_dict(_select_prefix(self.tensors, prefix))
            model.is_first_stage_trained.fill_(True)
            model.provenance["autoencoder"] = self.record["provenance"].get("autoencoder", {})

    def restore(self, training_step: TrainingStep) -> int:
        """Restore the stage that `training_step` trains, if saved. Return its number of steps."""
        stage, run = training_step.model, self.record.get("run", {})
        if run.get("stage") != self._get_stage_name(stage):
            return 0
        restore_model(self.model, self.tensors, self.record)
        if stage is not self.model:
            stage.provenance = self.model.provenance["autoencoder"]
            stage.history = pd.DataFrame(**run["history"])
        training_step.load_state_dict(_select_prefix(self.tensors, f"{RUN_PREFIX}optimizers/"))
        training_step.initial_global_step = int(stage.global_step) - run["step"]
        for device in get_rng_devices(stage.device):
            if (state := self.tensors.get(f"{RUN_PREFIX}rng/{device.type}")) is not None:
                set_rng_state(state, device)
        self.tensors, self.record = {}, {}
        return run["step"]

    def save(self, training_step: TrainingStep, step: int) -> None:
        """Save the state after step number `step` of the stage that `training_step` trains."""
        stage = training_step.model
        tensors = {f"optimizers/{key}": value for key, value in training_step.state_dict().items()}
        for device in get_rng_devices(stage.device):
            tensors[f"rng/{device.type}"] = get_rng_state(device)
        run = {"stage": self._get_stage_name(stage), "step": step}
        if stage is not self.model:
            run["history"] = stage.history.to_dict("split")
        self._write(tensors, run)

    def save_finished(self) -> None:
        """Save the final model, with no optimizer state."""
        self._write({}, {"stage": "finished"})

    def record_returned_weights(self) -> None:
        """Identify the model that an interrupted run returns, whose `finish` may change weights."""
        if not self.path.exists():
            return
        tensors, record = serialization.read_checkpoint(self.path)
        self._check_identity(record)
        if record["run"]["weights"] != (weights := hash_arrays(self.model.parameters())):
            record["run"]["weights"] = weights
            serialization.write_checkpoint(self.path, tensors, record)

    def _write(self, run_tensors: dict[str, Tensor], run: dict[str, Any]) -> None:
        if self.path.exists():  # another process may have started another run at this path
            self._check_identity(serialization.read_checkpoint(self.path)[1])
        tensors = {RUN_PREFIX + key: tensor for key, tensor in run_tensors.items()}
        record = self.model.create_record()
        record["run"] = run | {
            "settings": self.settings,
            "initial_weights": self.initial_weights,
            "weights": hash_arrays(self.model.parameters()),
        }
        serialization.write_checkpoint(self.path, self.model.state_dict() | tensors, record)

    def _get_stage_name(self, stage: Model) -> str:
        return "model" if stage is self.model else "first_stage"


def _select_prefix(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)}
