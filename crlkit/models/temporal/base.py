"""The base class of the methods that learn from consecutive frames."""

from typing import Any

import torch
from torch import Tensor

from crlkit.data import Trajectory
from crlkit.models.base import Layout, Model


class TemporalModel(Model):
    """A method that trains on a `Trajectory`."""

    uses_intervention_targets = True
    # Whether the embedding of a first stage has dimensions that are nonlinear functions of others.
    # Those change with a variable's interventions, and would join its block together with the other
    # factors that they contain. So CITRIS gives each block only one latent at first. The gradient
    # then makes the others invariant wherever it can, which gives the minimal causal variables.
    has_redundant_embedding = False
    max_validation_rows = 256

    def __init__(self, data: Trajectory | Layout, **options: Any) -> None:
        if not isinstance(data, Trajectory | Layout):
            raise TypeError(
                f"{type(self).__name__} requires a Trajectory (consecutive frames with "
                f"intervention targets) as data; got {type(data).__name__}."
            )
        if self.uses_intervention_targets and isinstance(data, Trajectory):
            data.check_has_targets()
        super().__init__(data, **options)

    def count_validation_rows(self, row_count: int) -> int:
        """The earliest 2% of the rows, since a random row's frames are in its neighbors too."""
        count = min(self.max_validation_rows, row_count // 50)
        return count if count > 1 else 0  # a loss may compute statistics over its batch

    def create_transitions(self, x: Tensor, data: Trajectory) -> tuple[Tensor, ...]:
        """Convert per-frame features `x` (T, D) to per-transition `(x, x_next, targets)`."""
        starts = torch.from_numpy(data.starts).to(x.device)
        targets = torch.from_numpy(data.targets[data.starts]).to(self.device).float()
        return x[starts], x[starts + 1], targets
