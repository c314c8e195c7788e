"""The base class of worlds with instantaneous causal relations between their variables."""

import inspect
from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crlkit._internal.names import quote_names, restore_names
from crlkit._internal.validation import check_integer, get_names
from crlkit.data import Snapshots
from crlkit.data.arrays import as_intervention_values
from crlkit.worlds.base import BaseWorld


class CausalWorld(BaseWorld):
    """A structural causal model with a renderer. Each variable has one column.

    A subclass defines `variables`, `render` and `mechanisms`: for each effect, a function whose
    parameters are named after its parents. An effect is that function plus its exogenous `noise`,
    if any. A variable with no mechanism is a root cause, and is uniform over its range.

    A binary effect is a variable of kind "class" and range (0, 1). Its mechanism returns a
    probability, and its value is 1 where that probability exceeds uniform noise on [0, 1].
    """

    mechanisms: Mapping[str, Callable[..., NDArray]]
    noise: Mapping[str, tuple[float, float]] = {}  # (low, high) of uniform exogenous noise

    def __init__(self, size: int = 32) -> None:
        self.size = check_integer(size, "size", 8)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables' names."""
        return get_names(self.variables)

    @property
    def parents(self) -> dict[str, list[str]]:
        """Each effect's parents, with the effects in topological order."""
        parents = {
            name: list(inspect.signature(mechanism).parameters)
            for name, mechanism in self.mechanisms.items()
        }
        if unknown := set(parents).union(*parents.values()).difference(self.names):
            raise ValueError(
                f"mechanisms refers to unknown variables {sorted(unknown)}. "
                f"The variables are {quote_names(self.names)}."
            )
        if unused := [n for n in self.noise if n not in parents or n in self._binary_effects]:
            raise ValueError(
                f"noise has {quote_names(unused)}, but applies only to non-binary effects. "
                f"The variables are {quote_names(self.names)}; the effects, {quote_names(parents)}."
            )
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            raise ValueError(f"mechanisms contains a cycle: {error.args[1]}.") from None
        return {name: parents[name] for name in order if name in parents}

    @property
    def graph(self) -> NDArray[np.bool_]:
        """The adjacency matrix (K, K): [i, j] is True if variable i is a parent of variable j."""
        parents = self.parents
        return np.array([[i in parents.get(j, ()) for j in self.names] for i in self.names])

    def sample(self, n: int, seed: int = 0, held_out: bool = False) -> NDArray[np.float64]:
        """Sample factors (n, columns) from the observational distribution.

        `held_out=True` uses an RNG stream separate from the training streams of all seeds.
        """
        rng = np.random.default_rng([seed, 5 if held_out else 4])
        causes = self.sample_uniform(check_integer(n, "n", 1), rng)
        noise_bounds = {**self.noise, **dict.fromkeys(self._binary_effects, (0, 1))}
        noise = {name: rng.uniform(*bounds, n) for name, bounds in noise_bounds.items()}
        return self._solve_equations(causes, noise, {})

    def snapshots(self, n: int, seed: int = 0, held_out: bool = False) -> Snapshots:
        """Sample `n` observational images, with their factors and the causal graph."""
        n = self._check_image_count(n, minimum=1)
        return self._create_snapshots(self.sample(n, seed, held_out), self.graph)

    def do(self, factors: ArrayLike, values: Mapping[str, ArrayLike]) -> Any:
        """Compute the counterfactual factors (N, columns) under the intervention `values`.

        A value is a scalar or an array (N,). Every other variable keeps its exogenous noise. The
        noise of a binary effect is known only up to an interval, so that effect takes its more
        probable counterfactual value. A DataFrame gives a DataFrame with the same labels.
        """
        table = self.checked(factors)
        noise = {
            name: table[:, self._get_column(name)] - self._evaluate_mechanism(name, table)
            for name in self.parents
        }
        # The midpoint of the interval of uniform noise that is consistent with the observed value.
        noise |= {name: (1 - noise[name]) / 2 for name in self._binary_effects}
        interventions = as_intervention_values(values, self.names, len(table))
        table = self._solve_equations(table, noise, interventions)
        return restore_names(table, self.factor_names, like=factors)

    def counterfactual(self, factors: ArrayLike, values: Mapping[str, ArrayLike]) -> NDArray:
        """Render the ground-truth counterfactual images, from the factors that `do` returns."""
        return self.render(self.do(self.checked(factors), values))

    def propagate(self, factors: ArrayLike) -> Any:
        """Recompute each effect from the root causes, with its exogenous noise at the mean.

        A binary effect is replaced by its probability.
        """
        mean_noise = {name: sum(bounds) / 2 for name, bounds in self.noise.items()}
        table = self._solve_equations(self.checked(factors), mean_noise, {})
        return restore_names(table, self.factor_names, like=factors)

    @property
    def _binary_effects(self) -> list[str]:
        return [v.name for v in self.variables if v.is_binary and v.name in self.mechanisms]

    def _get_column(self, name: str) -> int:
        return self.variables[self.names.index(name)].columns[0]

    def _evaluate_mechanism(self, name: str, table: NDArray) -> NDArray:
        """Evaluate the mechanism of `name` on its parents' columns of `table`, without noise."""
        parents = (table[:, self._get_column(parent)] for parent in self.parents[name])
        return self.mechanisms[name](*parents)

    def _solve_equations(
        self, factors: NDArray, noise: Mapping, interventions: Mapping
    ) -> NDArray[np.float64]:
        table = factors.copy()
        for name, value in interventions.items():
            table[:, self._get_column(name)] = value
        for name in self.parents:
            if name not in interventions:
                with np.errstate(invalid="ignore", divide="ignore"):
                    output = self._evaluate_mechanism(name, table)
                if not np.isfinite(output).all():
                    raise ValueError(f"{name} is not finite: its parents are out of range.")
                is_thresholded = name in noise and name in self._binary_effects
                table[:, self._get_column(name)] = (
                    output > noise[name] if is_thresholded else output + noise.get(name, 0)
                )
        return table
