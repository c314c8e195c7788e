"""Loading of saved and pretrained models."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
from torch import Tensor, nn

from crlkit.data import Variable
from crlkit.models import METHODS, ConceptModel, Model, serialization
from crlkit.models.layout import Layout
from crlkit.models.migration import infer_concept_ranges, migrate_format1
from crlkit.models.reader import Reader
from crlkit.models.temporal.cca_autoencoder import CCAAutoencoder
from crlkit.nn.torch_defaults import use_torch_defaults
from crlkit.training.devices import select_device
from crlkit.training.random_state import PrivateGenerator

SHIPPED_DIRECTORY = Path(__file__).parent.parent / "shipped"
BUILTIN_CLASSES: list[type[Model]] = [*METHODS.values(), CCAAutoencoder, Reader]
RUN_PREFIX = "run/"  # of the tensors that only the resumption of a run needs


def pretrained(name: str, device: str = "cpu") -> Any:
    """Load a pretrained model. Its `provenance` records the command, seed, hardware and scores.

    >>> pretrained("teapot-minimal").names
    ('pos_o', 'rot_o', 'rot_s', 'hue_o', 'hue_s', 'hue_b')
    """
    names = sorted(path.stem for path in SHIPPED_DIRECTORY.glob("*-*.safetensors"))
    if name not in names:
        raise ValueError(f"Unknown pretrained model {name!r}; expected one of {', '.join(names)}.")
    return load(SHIPPED_DIRECTORY / f"{name}.safetensors", device=device)


@use_torch_defaults()
def load(
    path: str | os.PathLike,
    cls: type[Model] | None = None,
    device: str = "cpu",
    encoder: nn.Module | None = None,
) -> Any:
    """Load a checkpoint from `model.save` or `train`.

    A checkpoint has weights but no code. So pass a class of your own as `cls`; and for a model that
    was trained with `encoder=`, pass a module of the same architecture.
    """
    tensors, record = serialization.read_checkpoint(path)
    builtin_classes = {f"crlkit.{method.__name__}": method for method in BUILTIN_CLASSES}
    cls = cls or builtin_classes.get(record["class"])
    if cls is None:
        class_name = record["class"].partition(".")[2]
        raise ValueError(
            f"{path} contains a model of class {class_name}, which is not a built-in method. "
            f"Define that class, and call load(path, cls={class_name})."
        )
    extra_options = {} if encoder is None else {"encoder": encoder}
    try:
        with PrivateGenerator(0):
            model = cls(_read_layout(record), **record["config"], **extra_options)
        if record["format"] == 1:
            migrate_format1(model, tensors, record)
        restore_model(model, tensors, record)
    except (TypeError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} is incompatible with class {cls.__name__}: {error}") from None
    return model.to(select_device(device)).eval()


def restore_model(model: Model, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    """Set the state of `model` to that in a checkpoint's `tensors` and `record`."""
    model.load_state_dict({key: tensors[key] for key in tensors if not key.startswith(RUN_PREFIX)})
    model.layout, model.provenance = _read_layout(record), record["provenance"]
    model.history = pd.DataFrame(**record["history"])
    if isinstance(model, ConceptModel) and "label_offset" not in record["layout"]:
        infer_concept_ranges(model)


def _read_layout(record: dict[str, Any]) -> Layout:
    layout = {name: tuple(values) for name, values in record["layout"].items()}
    variables = tuple(Variable(**variable) for variable in layout.pop("variables"))
    return Layout(variables, **layout)
