"""Validation of the arguments of `train`: label masking, the model, and its schedule."""

import copy
import pkgutil
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from crlkit._internal.validation import check_integer, format_list
from crlkit.data import Snapshots
from crlkit.models import METHODS, Model, Schedule
from crlkit.models.layout import check_pixel_range
from crlkit.models.temporal.autoencoder import Autoencoder
from crlkit.models.temporal.cca_autoencoder import CCAAutoencoder
from crlkit.models.temporal.two_stage import TwoStageConfig
from crlkit.nn.frozen import FrozenEncoder


def mask_labels(data: Snapshots, labels: float, seed: int) -> Snapshots:
    """Copy `data` with no graph, and factors for only a fraction `labels` of the labeled rows."""
    if not isinstance(data, Snapshots):
        raise TypeError(
            f"data must be a Trajectory or Snapshots; got {type(data).__name__}. "
            "Wrap arrays as data.Trajectory(images, targets), or call world.trajectory."
        )
    if not 0 <= labels <= 1:
        raise ValueError(f"labels must be a fraction from 0 to 1; got {labels!r}.")
    check_pixel_range(data.images)
    masked_data = copy.copy(data)
    masked_data.factors = masked_data.graph = None
    if labels > 0:
        if data.factors is None or np.isnan(data.factors).all():
            raise ValueError(f"labels={labels} requires labeled rows, but data has no factors.")
        labeled_indices = np.flatnonzero(~np.isnan(data.factors).all(axis=1))
        label_count = max(1, round(labels * len(labeled_indices)))
        indices = np.random.default_rng(seed).permutation(labeled_indices)[:label_count]
        masked_data.factors = np.full_like(data.factors, np.nan)
        masked_data.factors[indices] = data.factors[indices]
    return masked_data


def build_model(
    method: str | type[Model] | Model, data: Snapshots, options: dict[str, Any]
) -> Model:
    """Construct a model for `data`. If `method` is an instance, return it."""
    if isinstance(method, Model):
        if options:
            raise TypeError(f"A Model instance as method takes no options; got {list(options)}.")
        model = method
    else:
        cls = _find_class(method)
        if "autoencoder" in options and issubclass(cls.Config, TwoStageConfig):
            model = _build_two_stage_model(cls, data, **options)
        else:
            model = cls(data, **options)
    if any(isinstance(module, FrozenEncoder) for module in model.modules()):
        _update_layout(model, feature_offset=())  # the user's module expects the original values
    if (
        data.feature_names
        and not model.feature_names
        and model.layout.shape == data.images[0].shape
    ):
        _update_layout(model, feature_names=data.feature_names)
    return model


def _update_layout(model: Model, **changes: Any) -> None:
    """Change the layout of `model` and of its stages."""
    for stage in model.modules():
        if isinstance(stage, Model):
            stage.layout = replace(stage.layout, **changes)


def check_options(model: Model, options: dict[str, Any], labels: float) -> None:
    """Raise ValueError if one of `options` would have no effect on `model`."""
    for name, condition in model.find_unused_options(has_labels=labels > 0).items():
        if name in options:
            raise ValueError(
                f"{name}={options[name]!r} has no effect on {type(model).__name__} {condition}. "
                "Omit that option."
            )


def get_schedule(model: Model, preset: str, steps: int | None) -> Schedule:
    """Return the model's schedule for `preset`, with `steps` as its length unless that is None."""
    if preset not in model.presets:
        raise ValueError(f"preset must be one of {tuple(model.presets)}; got {preset!r}.")
    schedule = model.presets[preset]
    return schedule if steps is None else replace(schedule, steps=check_integer(steps, "steps", 0))


def check_labels(model: Model, labels: float) -> None:
    """Raise ValueError if the method cannot train with the label fraction `labels`."""
    name = type(model).__name__
    if model.labels == "never" and labels > 0:
        raise ValueError(
            f"{name} uses no labels; got labels={labels}. "
            'A class that uses them declares labels = "optional" or "always".'
        )
    if model.labels == "always" and labels == 0:
        raise ValueError(f"{name} needs labels above 0; got labels={labels}.")


def _find_class(method: str | type[Model]) -> type[Model]:
    """Resolve a method's name, or a reference such as "my_module:MyModel", to its class."""
    cls: Any = METHODS.get(method) if isinstance(method, str) else method
    if isinstance(method, str) and ":" in method:
        try:
            cls = pkgutil.resolve_name(method)
        except (ImportError, AttributeError) as error:
            raise ValueError(f"method {method!r} cannot be imported: {error}.") from error
    if not (isinstance(cls, type) and issubclass(cls, Model)):
        raise ValueError(
            f"method must be one of {tuple(METHODS)}, a subclass or instance of models.Model, or a "
            f'reference such as "my_module:MyModel"; got {method!r}.'
        )
    if missing := [
        n
        for n in ("prepare", "loss", "to_latents")
        if getattr(cls, n, None) is getattr(Model, n, None)
    ]:
        raise TypeError(
            f"{cls.__name__} must implement {format_list(missing)}; see docs/new-method.md."
        )
    return cls


def _build_two_stage_model(cls: Any, data: Any, autoencoder: object, **options: Any) -> Model:
    """Construct a model whose first stage is a copy of `autoencoder`."""
    if not isinstance(autoencoder, Autoencoder | CCAAutoencoder):
        raise TypeError(
            "autoencoder must be a trained Autoencoder, such as "
            f"crlkit.pretrained('teapot-minimal').autoencoder; got {type(autoencoder).__name__}."
        )
    if autoencoder.layout.shape != data.images.shape[1:]:
        raise ValueError(
            f"The autoencoder takes images of shape {autoencoder.layout.shape}, but data is {data}."
        )
    inherited_options = asdict(autoencoder.config) | {"latents": autoencoder.latents}
    if isinstance(autoencoder, Autoencoder):
        inherited_options["first_stage"] = "autoencoder"
    elif isinstance(autoencoder.extractor, FrozenEncoder):
        inherited_options["encoder"] = autoencoder.extractor.module
    else:
        inherited_options["first_stage"] = "moments"
    if inherited_options.keys() & options:
        raise TypeError(
            f"autoencoder determines {format_list(list(inherited_options))}; omit those options."
        )
    model = cls(data, **inherited_options, **options)
    model.first_stage.load_state_dict(autoencoder.state_dict())
    layout = autoencoder.layout
    _update_layout(model, feature_names=layout.feature_names, feature_offset=layout.feature_offset)
    model.is_first_stage_trained.fill_(True)
    model.provenance["autoencoder"] = copy.deepcopy(autoencoder.provenance)
    return model
