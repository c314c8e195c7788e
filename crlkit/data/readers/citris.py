"""The npz files of CITRIS (Causal3DIdent, Pong, Ball-in-Boxes, Voronoi, Pinball) and BISCUIT."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crlkit._internal.names import quote_names
from crlkit._internal.validation import as_bits
from crlkit.data.datasets import Snapshots, Trajectory, Triplets
from crlkit.data.readers.request import ReadRequest
from crlkit.data.readers.sources import Source, list_sources
from crlkit.data.variables import Kind, Variable

# Causal3DIdent's files do not name their 12 columns.
CAUSAL_3D_VARIABLES = [
    Variable("pos_o", (0, 1, 2), range=(-2, 2), parts=("pos_x", "pos_y", "pos_z")),
    Variable("rot_o", (3, 4), "angle", (0, 2 * np.pi), ("rot_α", "rot_β")),
    *(
        Variable(name, (column,), "angle", (0, 2 * np.pi))
        for column, name in enumerate(["rot_s", "hue_o", "hue_s", "hue_b"], 6)
    ),
    Variable("shape", (10,), "class", (0, 6)),
]
FACTOR_KINDS: dict[str, Kind] = dict.fromkeys(
    ["ball_b", "score_left", "score_right", "score", "background"], "class"
)
FACTOR_KINDS["ball_vel_dir"] = "angle"
PINBALL_TARGETS = ["ball", "cyl", "paddle_left", "paddle_right", "score"]  # not in triplet files


@dataclass(frozen=True)
class Labels:
    """A file's factors, and its targets or triplet masks with a column for each factor."""

    factors: NDArray | None
    masks: NDArray[np.bool_]
    candidates: list[Variable]
    array_names: list[str]  # of the arrays that these were read from


def is_citris_file(sources: list[Source]) -> bool:
    """Whether `sources`, the arrays of one file, have CITRIS's names."""
    arrays = {source.name: source for source in sources}
    if arrays.keys() == {"images", "interventions"}:  # its tutorial's sample of Causal3DIdent
        shapes = [arrays[name].read_shape()[1:] for name in ("images", "interventions")]
        return shapes == [(64, 64, 4), (12,)]
    return arrays.keys() >= {"images", "latents", "targets", "keys"} or arrays.keys() >= {
        "imgs",
        "raw_latents",
        "shape_latents",
        "interventions",
    }


def read_citris(path: Path, request: ReadRequest) -> Snapshots | Triplets:
    """Read a sequence as a `Trajectory`, independent frames as `Snapshots`, or `Triplets`.

    If train.npz is in the same directory, the causal variables are the factors it intervenes on.
    """
    arrays = {source.name: source for source in list_sources(path)}
    labels, image_name = _read_labels(path), "imgs" if "imgs" in arrays else "images"
    images, masks = arrays[image_name].read_array(), labels.masks
    request.record(path.name, "the images", [image_name])
    request.record(path.name, "the factors and targets", labels.array_names)
    if labels.candidates is CAUSAL_3D_VARIABLES:  # Pong's fourth channel carries information
        images = images[..., :3]
        request.record(path.name, "not used: the alpha channel")
    is_independent = (
        len(masks) == len(images) and images.ndim == 4 and ("indep" in path.stem or masks.all())
    )
    is_sequence = images.ndim != 5 and not is_independent
    regimes = (
        _read_actions(arrays["actions"], len(images), request)
        if is_sequence and "actions" in arrays
        else None
    )
    used_names = [image_name, *labels.array_names, *([] if regimes is None else ["actions"])]
    request.record(path.name, "not used", (name for name in arrays if name not in used_names))

    reference = _read_train_labels(path, labels) or replace(labels, masks=masks | is_independent)
    variables, others, columns = _partition_variables(reference, path, request)
    factors = None if labels.factors is None else labels.factors[..., columns]
    if factors is not None and len(factors) != len(images):
        raise ValueError(f"{path} has {len(factors)} rows of factors for {len(images)} images.")
    variable_masks = [masks[:, np.take(columns, variable.columns)] for variable in variables]
    targets = np.stack([mask.any(axis=1) for mask in variable_masks], axis=1)

    if images.ndim == 5 and factors is not None:
        if any((mask.any(axis=1) != mask.all(axis=1)).any() for mask in variable_masks):
            raise ValueError(
                f"{path} has masks that split a variable. Use the _triplets_coarse file."
            )
        first, second, mixed = (
            Snapshots(images[:, i], factors[:, i], variables=variables, others=others)
            for i in range(3)
        )
        return Triplets(first, second, targets, mixed)
    if is_independent:
        return Snapshots(images, factors, variables=variables, others=others)
    if len(targets) == len(images):
        transition = request.get_option("transition")
        if transition is None:
            message = f"{path} has a row of targets for its last frame, which is dropped."
            warnings.warn(message, stacklevel=4)
        targets = targets[1:] if transition == "to" else targets[:-1]
        request.record(
            path.name, f"each row is for the transition {transition or 'from'} its frame"
        )
    return Trajectory(images, targets, factors, regimes=regimes, variables=variables, others=others)


def _read_actions(source: Source, frame_count: int, request: ReadRequest) -> NDArray | None:
    """BISCUIT's row t is the action that produced frame t. All are zero if it used no actions."""
    actions = source.read_array()
    if not actions.any():
        return None
    request.record(source.path.name, "the regimes", [source.name])
    return actions[1:] if len(actions) == frame_count else actions


def _read_labels(path: Path) -> Labels:
    sources = {source.name: source for source in list_sources(path)}
    is_causal_3d = "keys" not in sources
    names = (
        ["raw_latents", "shape_latents", "interventions"]
        if is_causal_3d
        else ["latents", "targets", "keys", "keys_targets"]
    )
    arrays = {name: sources[name].read_array() for name in names if name in sources}
    masks = as_bits(
        arrays["interventions" if is_causal_3d else "targets"], f"the targets of {path}"
    )
    if is_causal_3d:
        parts = [arrays[name] for name in names[:2] if name in arrays]
        factors, candidates = np.concatenate(parts, axis=-1) if parts else None, CAUSAL_3D_VARIABLES
        column_count = 12
    else:
        factors, keys = arrays["latents"], arrays["keys"].astype(str).tolist()
        target_names, column_count = keys, len(keys)
        if "keys_targets" in arrays:
            target_names = arrays["keys_targets"].astype(str).tolist()
        elif "cyl_0_active" in keys:
            target_names = PINBALL_TARGETS
        if masks.shape[1] != len(target_names):
            raise ValueError(
                f"{path} has {masks.shape[1]} columns of targets for {quote_names(target_names)}."
            )
        candidates, masks = _group_factors(keys, target_names, masks)
    if masks.shape[1] < column_count or (factors is not None and factors.shape[-1] < column_count):
        raise ValueError(f"{path} needs {column_count} columns of factors and of targets.")
    return Labels(factors, masks, candidates, list(arrays))


def _group_factors(
    keys: list[str], target_names: list[str], masks: NDArray
) -> tuple[list[Variable], NDArray]:
    """Return a variable for each target, with the factors that start with its name.

    Also return `masks` with a column for each factor. Pinball's "ball" has four.
    """
    groups: dict[str, list[int]] = {}
    factor_masks = np.zeros((len(masks), len(keys)), bool)
    for i, key in enumerate(keys):
        matches = [name for name in target_names if f"{key}_".startswith(f"{name}_")]
        name = max(matches, key=len, default=key)
        groups.setdefault(name, []).append(i)
        if matches:
            factor_masks[:, i] = masks[:, target_names.index(name)]
    if unmatched := [name for name in target_names if name not in groups]:
        raise ValueError(f"keys_targets has {quote_names(unmatched)}, which no factor starts with.")
    candidates = [
        Variable(
            name,
            tuple(columns),
            FACTOR_KINDS.get(name, "continuous"),
            parts=tuple(keys[i] for i in columns) if keys[columns[0]] != name else (),
        )
        for name, columns in groups.items()
    ]
    return candidates, factor_masks


def _read_train_labels(path: Path, labels: Labels) -> Labels | None:
    """The labels of train.npz beside `path`, if it is another file of the same dataset."""
    train_path = path.with_name("train.npz")
    if (
        train_path == path
        or not train_path.is_file()
        or not is_citris_file(list_sources(train_path))
    ):
        return None
    train_labels = _read_labels(train_path)
    if train_labels.candidates != labels.candidates:
        raise ValueError(f"{path} and train.npz have different factors. Move one elsewhere.")
    return train_labels


def _partition_variables(
    labels: Labels, path: Path, request: ReadRequest
) -> tuple[list[Variable], list[Variable], list[int]]:
    """Return the causal variables, the other factors and their file columns. Drop constants."""
    if labels.factors is None:
        is_varying = labels.masks.any(axis=0)
    else:
        is_varying = np.ptp(labels.factors.reshape(-1, labels.factors.shape[-1]), axis=0) != 0
    variables, others, columns, dropped_names = [], [], [], []  # type: ignore[var-annotated]
    for candidate in labels.candidates:
        if candidate.name.endswith("_proj") or not is_varying[list(candidate.columns)].any():
            dropped_names.append(candidate.name)
            continue
        new_columns = tuple(range(len(columns), len(columns) + len(candidate.columns)))
        columns += candidate.columns
        (variables if labels.masks[:, candidate.columns].any() else others).append(
            replace(candidate, columns=new_columns)
        )
    if not variables:
        raise ValueError("No non-constant factor is intervened on, so there are no variables.")
    if labels.candidates is CAUSAL_3D_VARIABLES:
        dropped_names += ["rot_γ", "material"]
    request.record(path.name, "not used: constant or derived factors", dropped_names)
    request.record(path.name, "factors with no targets, in `others`", (v.name for v in others))
    return variables, others, columns
