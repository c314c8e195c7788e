"""The options of the concept models, and their data-dependent defaults."""

from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from crlkit._internal.validation import check_integer
from crlkit.data import Snapshots
from crlkit.models.concept.likelihood import count_varying_pixels
from crlkit.models.layout import Layout, get_layout

MAX_CONCEPTS = 10
MAX_PIXELS = 200_000  # counting each channel: slightly more than a 256x256 RGB image


@dataclass(frozen=True)
class ConceptConfig:
    """The options that all concept models share."""

    concepts: int | None = None  # None: one for each of the data's variables
    dims: int = 4  # latents per concept
    convolutional: bool | None = None  # None: True for images whose variables are all binary
    nuisance: int | None = None  # latents in no concept; None: 16 if convolutional, otherwise 0
    label_noise: float = 0.07  # standard deviation of p(z | u), for standardized labels u
    pixels: int | None = None  # number of values per image to model; None: all non-constant ones

    def __post_init__(self) -> None:
        check_integer(self.dims, "dims", 1)
        check_integer(self.nuisance or 0, "nuisance", 0)
        if self.convolutional not in (None, False, True):
            raise ValueError(f"convolutional must be True or False; got {self.convolutional!r}.")
        if not self.label_noise > 0:
            raise ValueError(f"label_noise must be above 0; got {self.label_noise!r}.")
        for name, value in vars(self).items():
            if isinstance(value, int | float) and not 0 <= value < np.inf:
                raise ValueError(f"{name} must be finite and at least 0; got {value!r}.")
            if isinstance(getattr(type(self), name), bool) and not isinstance(value, bool):
                raise ValueError(f"{name} must be True or False; got {value!r}.")

    def resolve_defaults(self, data: Snapshots | Layout) -> Self:
        """Return a copy in which each None is replaced by its default for `data`."""
        if self.concepts is None and not data.variables:
            raise ValueError(
                "The data has no variables, so `concepts` is required: for example, concepts=4."
            )
        k = check_integer(
            len(data.variables) if self.concepts is None else self.concepts, "concepts", 1
        )
        if k > MAX_CONCEPTS:
            raise ValueError(f"The limit is {MAX_CONCEPTS} concepts; got concepts={k}.")
        convolutional = _resolve_convolutional(self, data)
        default_nuisance = 16 if convolutional else 0
        nuisance = default_nuisance if self.nuisance is None else self.nuisance
        if convolutional or isinstance(data, Layout):
            pixel_count = prod(get_layout(data).shape)
        else:
            pixel_count = count_varying_pixels(data.images)
        if self.pixels is not None:
            pixel_count = min(check_integer(self.pixels, "pixels", 1), pixel_count)
        if pixel_count > MAX_PIXELS:
            raise ValueError(
                f"Each image has {pixel_count:,} values to model, and the limit is "
                f"{MAX_PIXELS:,}. Downsample the images."
            )
        return replace(
            self, concepts=k, pixels=pixel_count, convolutional=convolutional, nuisance=nuisance
        )


def _resolve_convolutional(config: ConceptConfig, data: Snapshots | Layout) -> bool:
    shape = get_layout(data).shape
    is_supported = len(shape) > 1 and config.pixels in (None, prod(shape))
    if config.convolutional and not is_supported:
        raise ValueError(
            "convolutional=True requires full images, not feature vectors or a subset of pixels; "
            f"got shape {shape} and pixels={config.pixels}."
        )
    if config.convolutional is None:  # a few binary variables cannot explain all of an image
        return bool(is_supported and data.variables) and all(find_binary_variables(data))
    return config.convolutional


def find_binary_variables(data: Snapshots | Layout) -> list[bool]:
    """Whether each variable is declared binary, or has no range and the labels {0, 1} or ±1."""
    factors, is_binary = getattr(data, "factors", None), []
    for variable in data.variables:
        if factors is None or variable.range is not None:
            is_binary.append(variable.is_binary)
        else:
            labels = factors[:, variable.columns]
            is_binary.append(set(np.unique(labels[~np.isnan(labels)])) in ({0, 1}, {-1, 1}))
    return is_binary
