"""Migration of checkpoints that earlier versions wrote."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from crlkit.models.concept.base import ConceptModel
from crlkit.models.concept.units import DEFAULT_KNOTS

_MEAN_AND_STD = {"mean": "centre", "std": "spread"}

# For each class, the format 1 name of each renamed attribute. One table for all would not do: the
# same old name, such as `first` or `chosen`, has different new names in different classes.
FORMAT1_NAMES = {
    "ActiveUnitTracker": {"mean": "centre", "signal_to_noise": "signal"},
    "AdditiveDecoder": {"output_weight": "paint", "output_bias": "offset"},
    "AdditiveNoiseSCM": _MEAN_AND_STD | {"frequencies": "directions"},
    "Adjacency": {"edge_mask": "allowed"},
    "Autoencoder": {"predictor": "forecast"},
    "CausalVAE": {"mask_layer": "mask"},
    "CitrisNF": {"bias_corrector": "restorer"},
    "CitrisVAE": {
        "pca": "compressor",
        "decoder_mask": "heard",
        "active_units": "activity",
        "unmixing_matrix": "unmix",
    },
    "ConceptModel": {"likelihood": "pixels", "knot_latents": "table"},
    "ConvDecoder": {"projection": "lay_out", "convolutions": "paint"},
    "ConvEncoder": {"convolutions": "convolve", "head": "read"},
    "Denoiser": _MEAN_AND_STD,
    "DoVAE": {"scm": "mechanisms"},
    "Flow": {"whitening": "whiten"},
    "GraphAutoencoder": {"encoder": "before", "decoder": "after"},
    "GroupedMLP": {"input_weight": "first", "input_bias": "offset", "output_weight": "second"},
    "HardEMAssignment": {"running_gains": "gain", "block_indices": "chosen"},
    "IVAE": {"gate": "switch", "active_units": "activity"},
    "LadderVAE": {"upper_encoder": "up", "lower_prior": "down"},
    "PixelLikelihood": {
        "indices": "chosen",
        "minimum": "low",
        "value_range": "span",
        "std": "spread",
    },
    "Standardizer": _MEAN_AND_STD,
    "TransitionPrior": {
        "past_mask": "sees_past",
        "context_input_weight": "peers_in",
        "context_output_weight": "peers_out",
    },
    "TwoStageModel": {"first_stage": "first"},
}
# In format 1, a module is fitted if this tensor is not all zeros.
FITTED_TENSORS = {
    "Standardizer": "mean",
    "PCAProjection": "basis",
    "PixelLikelihood": "value_range",
}


def migrate_format1(model: nn.Module, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    """Convert the `tensors` and `record` of a format 1 checkpoint of `model`, in place."""
    for key in model.state_dict():
        if (old_key := _get_format1_key(model, key)) in tensors:
            tensors[key] = tensors.pop(old_key)
    if isinstance(model, ConceptModel):
        tensors.pop("age", None)  # a second step counter
    for key in model.state_dict().keys() - tensors.keys():
        if (value := _infer_state(model, key, tensors, record["provenance"])) is not None:
            tensors[key] = torch.as_tensor(value)
    for trial in record["provenance"].get("trials", []):
        trial["parent_sets"] = trial.pop("links")


def infer_concept_ranges(model: ConceptModel) -> None:
    """Give each aligned concept that was stored without a range the range of its knots."""
    variables = list(model.layout.variables)
    for i, (variable, index) in enumerate(zip(variables, model.order.tolist(), strict=False)):
        knots = model.get_knots(variable.name)[0]
        has_label_name = model.labelled and variable.name != f"z{index}"
        if variable.range is None and (has_label_name or (knots != DEFAULT_KNOTS).any()):
            variables[i] = replace(variable, range=(knots[0], knots[-1]))
    model.layout = replace(model.layout, variables=tuple(variables))


def _infer_state(
    model: nn.Module, key: str, tensors: dict[str, Tensor], provenance: dict[str, Any]
) -> Tensor | int | None:
    """The value of a buffer that format 1 does not store, from what it does; None if unknown."""
    path, _, name = key.rpartition(".")
    first_stage = provenance.get("autoencoder", {})
    has_trained = provenance.get("steps", 0) > 0
    match name, type(model.get_submodule(path)).__name__:
        case "global_step", _:
            return (first_stage if path else provenance).get("steps", 0)
        case "is_first_stage_trained", _:
            if getattr(model, "first_stage", None) is None:
                return False
            return has_trained or (
                first_stage.get("steps", 0) > 0 and not first_stage["interrupted"]
            )
        case "is_fitted", "Flow":
            return has_trained
        case "is_fitted", class_name if class_name in FITTED_TENSORS:
            return tensors[f"{path}.{FITTED_TENSORS[class_name]}"].any()
        case "confidence", "AdditiveNoiseSCM":
            return torch.full(tensors[f"{path}.graph"].shape, -1.0)
        case "binary_mask", "AdditiveNoiseSCM":
            return tensors[f"{path}.levels"].any(dim=1)
    return None


def _get_format1_key(module: nn.Module, key: str) -> str:
    """The format 1 name of the entry `key` in `module.state_dict()`."""
    name, _, rest = key.partition(".")
    old_names: dict[str, str] = {}
    for cls in type(module).__mro__:
        if cls.__module__.startswith("crlkit."):
            old_names |= FORMAT1_NAMES.get(cls.__name__, {})
    old_name = old_names.get(name, name)
    return f"{old_name}.{_get_format1_key(getattr(module, name), rest)}" if rest else old_name
