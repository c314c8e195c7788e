"""`Reader`: a supervised network that predicts factors from images, used only for evaluation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from crlkit._internal.names import match_names
from crlkit._internal.validation import check_integer
from crlkit.data import Snapshots, Variable
from crlkit.models.base import Layout, Model, Schedule
from crlkit.nn.convolutions import create_encoder
from crlkit.nn.factor_encoding import decode_factor, encode_factor, to_radians
from crlkit.nn.preprocessing import Standardizer


@dataclass(frozen=True)
class ReaderConfig:
    """The options of `Reader`."""

    width: int = 64

    def __post_init__(self) -> None:
        check_integer(self.width, "width")


class Reader(Model):
    """Train one with `crlkit.train(Reader, world.independent(50_000), labels=1)`."""

    Config = ReaderConfig
    labels = "always"
    presets = {
        name: Schedule(steps, 128, 8e-3, shampoo=True, weight_decay=0.05, multithreaded=True)
        for name, steps in (("smoke", 20), ("quick", 1_500), ("full", 12_000))
    }

    def __init__(self, data: Snapshots | Layout, **options: Any) -> None:
        super().__init__(data, **options)
        self.factor_specs: list[tuple[int, Variable, NDArray]] = []  # column, variable, reference
        self.output_sizes: list[int] = []  # the number of network outputs for each factor
        self._blocks = {}
        for variable in self.layout.variables:
            if variable.range is None:
                raise ValueError(f"Reader requires a range for variable {variable.name}; got None.")
            (low, high), kind, start = variable.range, variable.kind, sum(self.output_sizes)
            reference = np.arange(low, high + 1) if kind == "class" else np.linspace(low, high)
            for column in variable.columns:
                self.factor_specs.append((column, variable, reference))
                self.output_sizes.append(encode_factor(reference, kind).shape[1])
            self._blocks[variable.name] = list(range(start, sum(self.output_sizes)))
        self.latents = sum(self.output_sizes)
        self.scaler = Standardizer(self.layout.shape)
        self.encoder = create_encoder(self.layout.shape, self.config.width, self.latents)

    def prepare(self, data: Snapshots) -> tuple[Tensor, ...]:
        """Return the fully labeled images and their encoded factors, `(images, y_true)`."""
        assert data.factors is not None
        is_labeled = ~np.isnan(data.factors).any(axis=1)
        if not is_labeled.any():
            raise ValueError("Reader requires fully labeled images; every row of factors has NaN.")
        images = data.images if is_labeled.all() else data.images[is_labeled]
        factors = data.factors[is_labeled]
        self.scaler.fit(images)
        parts = []
        for actual, variable in zip(data.variables, self.layout.variables, strict=True):
            reference = next(values for _, owner, values in self.factor_specs if owner == variable)
            for i in match_names(actual.factor_names, variable.factor_names, "the data's factors"):
                values = to_radians(factors[:, actual.columns[i]], variable)
                parts.append(encode_factor(values, variable.kind, reference))
        y_true = np.hstack(parts)
        return self.to_device_if_fits(images), self.to_device_if_fits(y_true.astype(np.float32))

    def loss(self, images: Tensor, y_true: Tensor) -> dict[str, Tensor]:
        """Compute the smooth L1 loss of the predictions."""
        return {"error": nn.functional.smooth_l1_loss(self.to_latents(images), y_true, beta=0.1)}

    def read(self, images: ArrayLike) -> NDArray[np.float64]:
        """Predict the factors (N, factors) of `images`, in the order of the variables."""
        return np.stack(list(self.to_columns(self.encode(images)).values()), axis=1)

    def to_columns(self, latents: NDArray) -> dict[str, NDArray]:
        """Each factor in its own units. An angle is within its range."""
        outputs, columns = torch.from_numpy(latents).split(self.output_sizes, dim=1), {}
        for output, (column, variable, reference) in zip(outputs, self.factor_specs, strict=True):
            values = decode_factor(output, reference, variable.kind)
            if variable.kind == "angle":
                low, period = reference[0], np.ptp(reference)
                values = low + (values * period / (2 * np.pi) - low) % period
            columns[variable.factor_names[variable.columns.index(column)]] = values
        return columns

    def to_latents(self, images: Tensor) -> Tensor:
        return self.encoder(self.scaler(images))

    @property
    def blocks(self) -> dict[str, list[int]]:
        return self._blocks
