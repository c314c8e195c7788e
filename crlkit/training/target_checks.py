"""Validation of a trajectory's intervention targets before training."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from crlkit._internal.validation import format_list
from crlkit.data import Trajectory
from crlkit.design import Design

MAX_SHIFT = 3  # rows; a larger shift is reported as targets that are unrelated to the images
MIN_TRANSITIONS = 500  # to detect a shift
MAX_TRANSITIONS = 5_000
MIN_TARGET_COUNT = 100  # transitions with and without a target, to conclude that it has no effect
COMPONENT_COUNT = 16
OVERRIDE = "If the targets are correct, as for a delayed effect, pass check_targets=False."


def find_design_faults(data: Trajectory) -> list[str]:
    """Return a message for each design condition that the targets violate, with a suggested fix.

    >>> find_design_faults(Trajectory(np.zeros((3, 1)), [[0, 1], [1, 0]]))[0].split(". ")[-1]
    'Add an experiment with no target.'
    """
    experiments = np.unique(data.targets[data.starts], axis=0)
    messages = []
    for violation in Design(experiments.T, data.names).violations():
        names = violation.variables
        if violation.condition in (2, 4):
            suggestion = "Add an experiment with no target."
        elif len(names) == (1 if violation.condition == 1 else 2):
            suggestion = f"Add an experiment on {names[0]} alone."
        else:
            suggestion = f"Add an experiment on each of {format_list(names)} alone."
        messages.append(f"{violation} {suggestion}")
    return messages


def check_target_timing(data: Trajectory) -> None:
    """Raise ValueError if the targets explain the changes of other transitions, or of none."""
    if len(data.starts) < MIN_TRANSITIONS:
        return
    sample_count = np.clip(2**24 // data.images[0].size, MIN_TRANSITIONS, MAX_TRANSITIONS)
    starts = np.sort(np.random.default_rng(0).permutation(data.starts)[:sample_count])
    changes = _describe_changes(data.images[starts], data.images[starts + 1])
    effects = {
        shift: _compute_effect(changes, data.targets.take(starts + shift, axis=0, mode="clip"))
        for shift in range(-MAX_SHIFT, MAX_SHIFT + 1)
    }
    shift = max(effects, key=lambda shift: effects[shift][0])
    r2, p_value = effects[shift]
    if p_value < 1e-6 and r2 > 1.5 * effects[0][0] and shift != 0:
        direction, relation = ("late", "before") if shift > 0 else ("early", "after")
        rows = "one row" if abs(shift) == 1 else f"{abs(shift)} rows"
        raise ValueError(
            f"targets appears to be {rows} {direction}: the images change {relation} the marked "
            f"transition (R² {r2:.2f}, against {effects[0][0]:z.2f} as given). Row t must describe "
            f"the transition from frame t to frame t + 1. {OVERRIDE}"
        )
    counts = data.targets[starts].sum(axis=0)
    has_power = np.minimum(counts, len(starts) - counts).max() >= MIN_TARGET_COUNT
    if has_power and effects[0][1] > 1e-3:
        raise ValueError(
            "targets appears to be unrelated to the changes between the images. Its rows may be "
            f"shuffled, from another recording, or shifted by more than {MAX_SHIFT}. {OVERRIDE}"
        )


def _describe_changes(images: NDArray, next_images: NDArray) -> NDArray:
    """Standardized ranks (N, F) of the statistics of a transition that an intervention can affect.

    They are the mean absolute change; and for each principal component and spatial moment, its
    absolute change and the signed and absolute error of a linear prediction from the first frame.
    """
    from sklearn.utils.extmath import randomized_svd  # slow to import

    x, x_next = (array.reshape(len(array), -1).astype("float32") for array in (images, next_images))
    change = np.subtract(x_next, x, out=x_next)
    if images.ndim == 2:  # the columns of a feature vector may have different units
        scale = np.where(change.any(axis=0), np.abs(change).mean(axis=0), np.inf)
        x, change = x / scale, change / scale
    basis = randomized_svd(change, COMPONENT_COUNT, n_iter=1, random_state=0)[2].T
    if images.ndim == 4:  # a channel's first moments are linear in the position of a small object
        rows, columns, channels = np.indices(images.shape[1:], "float32").reshape(3, -1, 1)
        is_channel = channels == range(images.shape[3])
        basis = np.c_[basis, is_channel * rows, is_channel * columns]
    z, z_change = (x @ basis).astype(float), change @ basis
    z -= z.mean(axis=0)
    errors = z_change - z @ np.linalg.lstsq(z, z_change)[0]
    ranks = stats.rankdata(
        np.c_[np.abs(change).mean(axis=1), np.abs(z_change), errors, np.abs(errors)], axis=0
    )
    return (ranks - ranks.mean(axis=0)) / ranks.std(axis=0).clip(1e-9)


def _compute_effect(changes: NDArray, targets: NDArray) -> tuple[float, float]:
    """The highest adjusted R² of a column of `changes` on `targets`, and its corrected p-value."""
    row_count, inputs = len(targets), targets - targets.mean(axis=0)
    weights, _, rank, _ = np.linalg.lstsq(inputs, changes)
    if not 0 < rank < row_count - 1:
        return 0, 1
    r2 = np.square(inputs @ weights).mean(axis=0).max()
    p_value = changes.shape[1] * stats.beta.sf(r2, rank / 2, (row_count - rank - 1) / 2)
    return 1 - (1 - r2) * (row_count - 1) / (row_count - rank - 1), p_value
