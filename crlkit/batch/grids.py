"""Parameter grids for a notebook, read from a YAML file."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from crlkit.batch.notebooks import read_notebook
from crlkit.batch.parameters import (
    INJECTED_TAG,
    ParameterCell,
    format_path,
    format_source,
    has_tag,
    load_yaml,
)

MAX_RUNS = 10_000
RESUME_PARAMETER = "resume_checkpoint"  # a notebook passes it to `train` as `checkpoint`


@dataclass(frozen=True)
class Run:
    """One point of a grid. `values` are those that the grid names; `parameters` adds defaults."""

    key: str  # a hash of the notebook's code and of `parameters`
    values: dict[str, Any]
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Grid:
    """A notebook and its distinct runs."""

    notebook_path: Path
    notebook: NotebookNode
    code_digest: str
    runs: list[Run]


def compute_digest(value: Any) -> str:
    """A short hash of a Python literal."""
    return hashlib.sha256(format_source(value).encode()).hexdigest()[:12]


def read_grid(path: Path, overrides: Mapping[str, Any]) -> Grid:
    """Read and validate a sweep's YAML file. `overrides` takes precedence over the file."""
    notebook_path, points = _expand_file(path, overrides)
    notebook = read_notebook(notebook_path)
    code_cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    code_digest = compute_digest([c.source for c in code_cells if not has_tag(c, INJECTED_TAG)])
    parameter_cell = ParameterCell(notebook)
    if parameter_cell.defaults.get("result") != "":
        raise ValueError(
            f'{notebook_path} needs a parameter result = "", the path of its JSON output.'
        )
    reserved_values = dict.fromkeys({"result", RESUME_PARAMETER} & set(parameter_cell.defaults), "")
    parameter_cell.coerce_values(reserved_values)
    for name in reserved_values:  # the sweep sets these, so a grid cannot
        del parameter_cell.defaults[name]

    runs = {}
    for point in points:
        values = parameter_cell.coerce_values(point)
        parameters = parameter_cell.defaults | values
        if type(template := parameters.get("checkpoint")) is str and "{" in template:
            parameters["checkpoint"] = values["checkpoint"] = format_path(template, parameters)
        key = compute_digest([code_digest, parameters])
        runs[key] = Run(key, values, parameters)
    _check_checkpoint_paths(list(runs.values()))
    return Grid(notebook_path, notebook, code_digest, list(runs.values()))


def _expand_file(path: Path, overrides: Mapping[str, Any]) -> tuple[Path, list[dict[str, Any]]]:
    """The notebook's path, and the Cartesian product of the lists in each entry of `runs`."""
    with path.open("rb") as file:
        config = load_yaml(file)
    shared = config.pop("shared", {}) if isinstance(config, dict) else {}
    match config:
        case {"notebook": str(name), "runs": [*grids], **unknown_keys} if (
            grids and not unknown_keys and isinstance(shared, dict)
        ):
            notebook_path = path.parent / Path(name).expanduser()
        case _:
            raise ValueError(
                f"{path} must have two keys, `notebook` and a list of `runs`, and may have "
                "`shared` parameters."
            )
    points: list[dict[str, Any]] = []
    for grid in grids:
        if not isinstance(grid, dict) or [] in (grid := shared | grid | dict(overrides)).values():
            raise ValueError(
                f"Each entry of `runs` must map parameter names to values; got {grid!r}."
            )
        value_lists = [value if isinstance(value, list) else [value] for value in grid.values()]
        if len(points) + prod(map(len, value_lists)) > MAX_RUNS:
            raise ValueError(f"{path} expands to more than {MAX_RUNS:,} runs.")
        points += [dict(zip(grid, values, strict=True)) for values in product(*value_lists)]
    return notebook_path, points


def _check_checkpoint_paths(runs: list[Run]) -> None:
    """Reject a new `checkpoint` that several runs share. An existing file may be their input."""
    paths = set()
    for run in runs:
        if type(checkpoint := run.parameters.get("checkpoint")) is str and checkpoint:
            path = os.path.realpath(os.path.expanduser(checkpoint))
            if path in paths and not os.path.exists(path):
                raise ValueError(
                    f"Several runs have checkpoint={checkpoint!r}, and would overwrite each other. "
                    "Put the parameters that vary in the path, as in 'models/{seed}.safetensors'."
                )
            paths.add(path)
