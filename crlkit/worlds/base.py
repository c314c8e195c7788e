"""The `World` protocol and the base class of crlkit's worlds."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crlkit._internal.names import order_columns
from crlkit._internal.validation import check_integer
from crlkit.data import Snapshots, Variable
from crlkit.data.arrays import MAX_BYTES, as_array


class World(Protocol):
    """Ground-truth variables and a renderer."""

    variables: tuple[Variable, ...]

    def render(self, factors: ArrayLike) -> NDArray[np.uint8]:
        """Render factors (N, columns) as images (N, H, W, C)."""

    def independent(self, n: int, seed: int = 0) -> Snapshots:
        """Sample `n` images with mutually independent factors, for evaluation."""


class BaseWorld(ABC):
    """Variables with ranges, and a renderer. Subclasses define the data-generating process."""

    variables: tuple[Variable, ...]
    others: tuple[Variable, ...] = ()  # nuisance factors, which are never intervention targets

    @abstractmethod
    def render(self, factors: ArrayLike) -> NDArray[np.uint8]:
        """Render factors (N, columns) as images (N, H, W, C)."""

    @property
    def columns(self) -> int:
        """The number of factors."""
        return sum(len(variable.columns) for variable in self.variables + self.others)

    @property
    def factor_names(self) -> list[str]:
        """The name of each factor column."""
        names = {
            column: name
            for variable in self.variables + self.others
            for column, name in zip(variable.columns, variable.factor_names, strict=True)
        }
        return [names[column] for column in sorted(names)]

    def checked(self, factors: ArrayLike) -> NDArray[np.float64]:
        """Return `factors` as a finite float array (N, columns). A DataFrame is matched by name."""
        ordered = order_columns(factors, self.factor_names, "factors")
        values = as_array(ordered).astype(float, copy=False)
        if values.shape[1:] != (self.columns,) or not np.isfinite(values).all():
            raise ValueError(
                f"factors must be finite, of shape (N, {self.columns}); got shape {values.shape}."
            )
        return values

    def sample_uniform(self, n: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """Sample factors (n, columns) independently, each uniform over its range."""
        factors = np.empty((n, self.columns))
        for variable in self.variables + self.others:
            if variable.range is None:
                raise ValueError(f"Cannot sample variable {variable.name}: its range is None.")
            low, high = variable.range
            size = (n, len(variable.columns))
            factors[:, variable.columns] = (
                rng.integers(int(low), int(high), size, endpoint=True)
                if variable.kind == "class"
                else rng.uniform(low, high, size)
            )
        return factors

    def independent(self, n: int, seed: int = 0) -> Snapshots:
        """Sample `n` images with independent factors, on an RNG stream that no trajectory uses."""
        n = self._check_image_count(n, minimum=1)
        return self._create_snapshots(self.sample_uniform(n, np.random.default_rng([seed, 1])))

    def _create_snapshots(self, factors: NDArray, graph: NDArray | None = None) -> Snapshots:
        images = self.render(factors)
        return Snapshots(
            images,
            factors,
            variables=self.variables,
            graph=graph,
            others=self.others,
            channels="last",
        )

    def _check_image_count(self, n: int, minimum: int, copies: int = 1) -> int:
        """Return `n` if it is at least `minimum` and `copies * n` images fit in `MAX_BYTES`."""
        sample_bytes = copies * self.render(self.sample_uniform(1, np.random.default_rng(0))).nbytes
        if check_integer(n, "The number of images", minimum) * sample_bytes > MAX_BYTES:
            raise ValueError(
                f"{n:,} images require {n * sample_bytes / 2**30:,.1f} GiB. The limit is "
                f"{MAX_BYTES // 2**30} GiB, or {MAX_BYTES // sample_bytes:,} images of this size."
            )
        return n
