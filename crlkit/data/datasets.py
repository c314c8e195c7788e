"""Dataset classes: unordered images, a sequence with intervention targets, and triplets."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crlkit._internal.names import get_column_names, has_default_names, order_columns
from crlkit._internal.validation import as_bits, get_names
from crlkit.data.arrays import as_array, as_factors, as_images, as_regimes, check_columns
from crlkit.data.episodes import concatenate_episodes, has_episodes
from crlkit.data.frames import (
    as_frame,
    encode_classes,
    order_factors,
    order_graph,
    resolve_variables,
)
from crlkit.data.variables import Variable

NO_TARGETS_MESSAGE = (
    "This operation requires intervention targets, but the Trajectory has only regimes. "
    "Pass targets= to Trajectory, or use a method that learns from regimes."
)


class Snapshots:
    """Unordered images, with optional ground-truth factors (NaN marks a missing label).

    The optional adjacency matrix `graph[i, j]` is true if variable i is a parent of variable j.
    `others` describes any factors that belong to no causal variable.

    A DataFrame's columns are matched by name. `feature_names` has those of `images`, or is None.
    `classes` has the class names of each categorical factor. `summary` has a line for each file
    and column that `data.read` found.

    >>> Snapshots(np.zeros((10, 8, 8, 3), "uint8"), np.zeros((10, 2)), variables=["sun", "rain"])
    Snapshots(10 images of 8x8x3; variables sun, rain)
    """

    summary: tuple[str, ...] = ()

    def __init__(
        self,
        images: ArrayLike,
        factors: ArrayLike | None = None,
        *,
        variables: int | Iterable[str | Variable] | None = None,
        graph: ArrayLike | None = None,
        others: Iterable[Variable] = (),
        channels: str | None = None,
    ) -> None:
        self.images = as_images(images, channels)
        feature_names = get_column_names(images)
        self.feature_names = get_names(feature_names) if feature_names else None
        self.others = tuple(others)
        factors, self.classes = encode_classes(as_frame(factors))
        if variables is None and factors is not None:
            column_count = as_factors(factors, len(self)).shape[1]
            variables = column_count - sum(len(other.columns) for other in self.others)
        self.variables: tuple[Variable, ...] = ()
        if variables is not None:
            names = get_column_names(factors)
            self.variables = resolve_variables(variables, names, self.others, self.classes)
        self.factors = None
        if factors is not None:
            self.factors = as_factors(
                order_factors(factors, self.variables + self.others), len(self)
            )
            check_columns(self.factors, self.variables + self.others)
        self.graph = None if graph is None else as_bits(order_graph(graph, self.names), "graph")
        k = len(self.variables)
        if self.graph is not None and self.graph.shape != (k, k):
            raise ValueError(
                f"graph must have shape ({k}, {k}) for {k} variables; got {self.graph.shape}."
            )

    @property
    def names(self) -> tuple[str, ...]:
        """The variables' names."""
        return tuple(variable.name for variable in self.variables)

    def take(self, rows: ArrayLike) -> "Snapshots":
        """The subset selected by `rows`, as unordered `Snapshots`."""
        index = np.asarray(rows)
        subset = Snapshots(
            self.images[index],
            None if self.factors is None else self.factors[index],
            variables=self.variables or None,
            graph=None if isinstance(self, Trajectory) else self.graph,
            others=self.others,
            channels="last",
        )
        subset.feature_names, subset.classes = self.feature_names, self.classes
        return subset

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        noun = "images" if self.images.ndim == 4 else "vectors"
        size = "x".join(map(str, self.images.shape[1:]))
        names = ", ".join(self.names) or "unknown"
        header = f"{type(self).__name__}({len(self):,} {noun} of {size}; variables {names})"
        return "\n  ".join([header, *self.summary])


class Trajectory(Snapshots):
    """A sequence of T frames, with the intervention targets or the regime of each transition.

    `targets` is (T - 1, K): row t is for the transition from frame t to frame t + 1. Where the
    targets are unknown, `regimes` says what was done: a label (T - 1,) or an action (T - 1, D).
    `episodes` gives each frame's episode ID; transitions between episodes are excluded from
    training. `graph[i, j]` is true if variable i is a parent of variable j in the *next* frame.
    `images`, `targets`, `regimes` and `factors` may also be lists with one entry for each episode.

    >>> Trajectory(np.zeros((4, 5)), np.eye(3), episodes=[0, 0, 1, 1]).starts.tolist()
    [0, 2]
    >>> Trajectory(np.zeros((3, 5)), regimes=["push", "rest"]).has_targets
    False
    """

    def __init__(
        self,
        images: ArrayLike,
        targets: ArrayLike | None = None,
        factors: ArrayLike | None = None,
        *,
        regimes: ArrayLike | None = None,
        variables: int | Iterable[str | Variable] | None = None,
        graph: ArrayLike | None = None,
        others: Iterable[Variable] = (),
        episodes: ArrayLike | None = None,
        channels: str | None = None,
    ) -> None:
        if targets is None and regimes is None:
            raise TypeError("A Trajectory requires targets, or regimes if those are unknown.")
        if has_episodes(images, targets, regimes):
            if episodes is not None:
                raise ValueError("Omit episodes= if the arguments are lists of episodes.")
            images, episodes, targets, regimes, factors = concatenate_episodes(
                images, channels, targets=targets, regimes=regimes, factors=factors
            ).values()
            channels = "last"
        self.has_targets = targets is not None
        if targets is not None:
            targets = as_frame(targets)
            variables = _get_target_variables(targets, variables)
        super().__init__(
            images, factors, variables=variables, graph=graph, others=others, channels=channels
        )
        if targets is not None:
            self.targets = _as_targets(order_columns(targets, self.names, "targets"))
            self._check_row_count(self.targets, "targets")
            if (k := self.targets.shape[1]) != len(self.variables):
                raise ValueError(f"targets has {k} columns for {len(self.variables)} variables.")
        self.regimes = None if regimes is None else as_regimes(regimes)
        self.action_names = get_column_names(regimes)
        if self.regimes is not None:
            self._check_row_count(self.regimes, "regimes")
        self.episodes = np.zeros(len(self), int) if episodes is None else np.asarray(episodes)
        if self.episodes.shape != (len(self),):
            raise ValueError(
                f"episodes needs one ID for each of {len(self)} frames; "
                f"got shape {self.episodes.shape}."
            )
        if len(self.starts) == 0:
            raise ValueError("No episode has two consecutive frames, so there are no transitions.")

    @property
    def starts(self) -> NDArray[np.intp]:
        """The indices t for which frame t + 1 is in the same episode."""
        return np.flatnonzero(self.episodes[:-1] == self.episodes[1:])

    @cached_property  # unlike `property`, it is overridden by the attribute that __init__ sets
    def targets(self) -> NDArray[np.bool_]:
        """The intervention targets, bool (T - 1, K). Raises ValueError unless `has_targets`."""
        raise ValueError(NO_TARGETS_MESSAGE)

    def check_has_targets(self) -> None:
        """Raise ValueError if there are only regimes."""
        if not self.has_targets:
            raise ValueError(NO_TARGETS_MESSAGE)

    def _check_row_count(self, values: NDArray, parameter_name: str) -> None:
        if len(values) != len(self) - 1:
            raise ValueError(
                f"{len(self)} frames need {len(self) - 1} rows of {parameter_name}; got "
                f"{len(values)}. Row t is for the transition from frame t to frame t + 1."
            )


def _as_targets(targets: Any) -> NDArray[np.bool_]:
    return as_bits(targets if isinstance(targets, list | tuple) else as_array(targets), "targets")


def _get_target_variables(targets: Any, variables: Any) -> int | Iterable[str | Variable]:
    """Return `variables`, which defaults to the names or the number of the columns of `targets`."""
    names = get_column_names(targets)
    if variables is None:
        variables = _as_targets(targets).shape[1]
    if names and not has_default_names(names) and isinstance(variables, int):
        return names if len(names) == variables else variables
    return variables


@dataclass(frozen=True, eq=False)
class Triplets:
    """Pairs of images, each with the ground-truth image of a combination of their factors.

    `masks` is bool (N, K). Where it is true, `mixed` takes that variable from `second`. It takes
    all other factors from `first`.
    """

    first: Snapshots
    second: Snapshots
    masks: NDArray[np.bool_]
    mixed: Snapshots
    summary: tuple[str, ...] = ()
