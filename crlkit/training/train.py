"""`train`: validate the arguments, build the model, run its stages, and record how."""

import os
import platform
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

import crlkit
from crlkit._internal.validation import check_integer
from crlkit.data import Snapshots, Trajectory
from crlkit.models import Model
from crlkit.models.temporal.two_stage import TwoStageModel
from crlkit.nn.torch_defaults import use_torch_defaults
from crlkit.training.devices import select_device
from crlkit.training.fallback import Fallback, find_fallback
from crlkit.training.final_diagnosis import record_diagnosis
from crlkit.training.inputs import (
    build_model,
    check_labels,
    check_options,
    get_schedule,
    mask_labels,
)
from crlkit.training.interrupts import InterruptGuard
from crlkit.training.loop import Callback, TrainingLoop, save_or_warn
from crlkit.training.random_state import fork_rng, get_rng_devices
from crlkit.training.run_checkpoint import RunCheckpoint
from crlkit.training.run_identity import describe_run
from crlkit.training.target_checks import check_target_timing, find_design_faults


def train(
    method: str | type[Model] | Model,
    data: Snapshots,
    preset: str = "quick",
    seed: int = 0,
    device: str = "auto",
    callbacks: Sequence[Callback] = (),
    *,
    steps: int | None = None,
    labels: float = 0.0,
    check_targets: bool = True,
    checkpoint: str | os.PathLike | None = None,
    cuda_graph: bool = False,
    progress: bool = True,
    **options: Any,
) -> Model:
    """Train `method` (a name, a model class, or a model to train further), and return the model.

    `preset` is "smoke", "quick" or "full"; `steps` overrides its length, and 0 gives an untrained
    model. `labels` is the fraction of the labeled rows whose factors the method may use. `options`
    go to the method's config. A two-stage method first trains an autoencoder, unless one is passed
    as `autoencoder=`; `encoder=` puts it on a frozen torch module of your own. An interrupt returns
    the model in its current state. A CITRIS model is then checked by `diagnose`, and its repr
    shows the verdict. If a check shows that the default settings do not suit the images, the model
    is trained once more with others.

    Intervention targets that appear shifted or shuffled are an error, unless `check_targets` is
    False. With `checkpoint`, the run is saved at that path as it goes, and the same call resumes
    it. `cuda_graph` replays each step as a CUDA graph, if the device is CUDA.

    >>> from crlkit import design, worlds
    >>> frames = worlds.Tiles(2).trajectory(200, design.minimal(2))
    >>> model = train("citris-vae", frames, preset="smoke", progress=False)
    >>> model.encode(frames.images).shape
    (200, 4)
    """

    def train_again(fallback: Fallback) -> Model:
        settings = {"labels": labels, "check_targets": check_targets, "checkpoint": checkpoint}
        settings |= {"cuda_graph": cuda_graph, "progress": progress} | options | fallback.options
        return train(method, data, preset, seed, device, callbacks, **settings)  # type: ignore[arg-type]

    torch_device, seed = select_device(device), check_integer(seed, "seed", 0)
    masked_data = mask_labels(data, labels, seed)
    with fork_rng(seed, get_rng_devices(torch_device)), use_torch_defaults():
        model = build_model(method, masked_data, options)
        fallback = None if model is method else find_fallback(model, preset, steps, labels, options)
        if fallback and fallback.is_saved(checkpoint):
            return train_again(fallback)
        check_labels(model, labels)
        check_options(model, options, labels)
        if model is method:
            masked_data = model.match_variables(masked_data)
        inputs = model.convert_data(masked_data)
        faults = _find_faults(model, inputs, check_targets, progress)
        schedule = get_schedule(model, preset, steps)
        run_checkpoint = None
        if checkpoint is not None:
            settings = describe_run(model, inputs, preset, schedule, seed, labels)
            run_checkpoint = RunCheckpoint(checkpoint, model, settings)
        _start_provenance(model.to(torch_device), inputs, preset, seed, labels, faults)
        guard = InterruptGuard()
        loop = TrainingLoop(
            model, inputs, schedule, callbacks, guard, run_checkpoint, cuda_graph, progress
        )
        try:
            guard.install()
            _run_stages(loop, preset, seed)
        finally:
            guard.uninstall()
    if not fallback or guard.is_interrupted or not fallback.is_needed(model, inputs):
        return model
    if progress:
        print(fallback.message)
    if run_checkpoint:
        run_checkpoint.path.unlink(missing_ok=True)
    return train_again(fallback)


def _find_faults(model: Model, data: Snapshots, check_targets: bool, progress: bool) -> list[str]:
    if not (isinstance(data, Trajectory) and model.uses_intervention_targets):
        return []
    if check_targets:
        check_target_timing(data)
    faults = find_design_faults(data)
    if progress and faults:
        print(*faults, sep="\n")
    return faults


def _start_provenance(
    model: Model, data: Snapshots, preset: str, seed: int, labels: float, faults: list[str]
) -> None:
    """Replace the record of any earlier run, except that of a first stage."""
    device = model.device
    hardware = f"{device.type} ({platform.machine()})"
    if device.type == "cuda":
        hardware = torch.cuda.get_device_name(device)
    model.provenance = {
        key: value for key, value in model.provenance.items() if key == "autoencoder"
    }
    model.provenance |= {
        "preset": preset,
        "seed": seed,
        "steps": int(model.global_step),
        "interrupted": True,  # until the last step, so that a checkpoint in between says so
        "labels": labels,
        "faults": faults,
        "images": len(data),
        "hardware": hardware,
        "seconds": 0.0,
        "versions": {"crlkit": crlkit.__version__, "torch": torch.__version__},
    }


def _run_stages(loop: TrainingLoop, preset: str, seed: int) -> None:
    model, checkpoint = loop.model, loop.checkpoint
    if checkpoint:
        checkpoint.restore_finished_stages()
    if checkpoint and checkpoint.is_finished:
        loop.step = loop.schedule.steps
    else:
        if isinstance(model, TwoStageModel) and not model.is_first_stage_trained:
            _train_first_stage(model, loop, preset, seed)
        is_complete = loop.run()
        record_diagnosis(loop)
        if checkpoint:
            save_or_warn(
                checkpoint.save_finished if is_complete else checkpoint.record_returned_weights
            )
        if not is_complete and loop.progress:
            print(f"Interrupted after step {loop.step:,}. The model is usable.")
    loop.call_callbacks(done=True)
    model.eval()


def _train_first_stage(model: TwoStageModel, loop: TrainingLoop, preset: str, seed: int) -> None:
    """Train the autoencoder, with the settings of `loop`, the second stage's."""
    if (autoencoder := model.first_stage) is None:
        return
    preset = preset if preset in autoencoder.presets else "quick"  # a subclass may define others
    schedule = get_schedule(autoencoder, preset, None if loop.schedule.steps else 0)
    callbacks = [callback for callback in loop.callbacks if getattr(callback, "all_stages", False)]
    _start_provenance(autoencoder, loop.data, preset, seed, 0.0, [])
    model.provenance["autoencoder"] = autoencoder.provenance
    # With its own random numbers, so that a run which resumes after this stage can skip it.
    with fork_rng(seed, get_rng_devices(model.device)):
        is_complete = replace(loop, model=autoencoder, schedule=schedule, callbacks=callbacks).run()
    model.is_first_stage_trained.fill_(is_complete and loop.schedule.steps > 0)
