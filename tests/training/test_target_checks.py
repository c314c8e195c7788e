"""Shifted and shuffled intervention targets are errors, and correct ones never are."""

from itertools import product

import numpy as np
import pytest

from crlkit import data, design, worlds
from crlkit.training.target_checks import check_target_timing

WORLDS = {
    "tiles": lambda: worlds.Tiles(4, size=8),
    "soft tiles": lambda: worlds.Tiles(6, 1, "soft", size=8),
    "ball": lambda: worlds.BallInBoxes(16),
    "pong": lambda: worlds.Pong(16),
    "teapot": lambda: worlds.Teapot(8),
}


@pytest.mark.parametrize("name", WORLDS)
def test_only_misaligned_targets_are_refused(name):
    world = WORLDS[name]()
    minimal_design = design.minimal(world.variables)
    plans = [design.bernoulli(world.variables), design.broken(minimal_design, 2), minimal_design]
    for frame_count, plan in product((501, 1_500), plans):
        frames = world.trajectory(frame_count, plan)
        check_target_timing(frames)
    for shift, message in (1, "one row late"), (-1, "one row early"), (3, "3 rows late"):
        with pytest.raises(ValueError, match=f"{message}.*check_targets=False"):
            check_target_timing(data.Trajectory(frames.images, np.roll(frames.targets, shift, 0)))
    for targets in np.random.default_rng(0).permutation(frames.targets), frames.targets[::-1]:
        with pytest.raises(ValueError, match="unrelated.*shuffled.*check_targets=False"):
            check_target_timing(data.Trajectory(frames.images, targets))


@pytest.mark.parametrize("run_length", [1, 2, 100])
def test_experiments_in_a_fixed_order_are_accepted(world, run_length):
    experiments = design.minimal(3).codes.T
    targets = experiments[np.arange(1_500) // run_length % len(experiments)]
    factors, rng = np.zeros((1_501, 3)), np.random.default_rng(0)
    for t, row in enumerate(targets):
        factors[t + 1] = world.step(factors[t], row, rng)
    check_target_timing(data.Trajectory(world.render(factors), targets))


def test_targets_that_act_on_velocity_train_with_the_override(smoke):
    rng = np.random.default_rng(0)
    targets = design.minimal(2).sample(1_000, rng)
    velocities = rng.normal(size=targets.shape) * np.where(targets, 1, 0.05)
    positions = np.r_[np.zeros((2, 2)), velocities[:-1]].cumsum(axis=0)
    frames = data.Trajectory(positions, targets)
    with pytest.raises(ValueError, match="one row early"):
        smoke(frames, steps=1)
    assert smoke(frames, steps=1, check_targets=False).global_step == 1
