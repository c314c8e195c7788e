"""Execution of one run of a sweep, in this process or on a Dask worker."""

import copy
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbformat import NotebookNode

from crlkit._internal.storage import get_cache_directory
from crlkit.batch.dependencies import MODIFIED, Trace
from crlkit.batch.grids import RESUME_PARAMETER, Run
from crlkit.batch.notebooks import execute_notebook
from crlkit.batch.parameters import ParameterCell, inject_values


@dataclass(frozen=True)
class Task:
    """All that a worker needs for a run. It is passed by value, so no shared disk is needed."""

    notebook: NotebookNode
    run: Run
    output_directory: Path
    known_outputs: set[str]


@dataclass(frozen=True)
class RunResult:
    """A run's scores or else its error, what it depended on, and its executed notebook."""

    scores: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    dependencies: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    notebook: bytes = b""


def execute_task(task: Task, env: Mapping[str, str], is_cancelled: Callable[[], bool]) -> RunResult:
    """Execute a run. Its training resumes if all that the last attempt read is unchanged."""
    notebook = copy.deepcopy(task.notebook)
    is_resumable = RESUME_PARAMETER in ParameterCell(notebook).defaults
    with TemporaryDirectory() as directory:
        result_path, state_directory = Path(directory, "result"), Path(directory)
        if is_resumable:  # a worker on another machine may not see the output directory
            is_shared = task.output_directory.is_dir()
            state_directory = task.output_directory if is_shared else get_cache_directory()
            state_directory.mkdir(parents=True, exist_ok=True)
        resume_path = state_directory.absolute() / f"resume-{task.run.key}.safetensors"
        trace = Trace(resume_path.with_suffix(".trace"), notebook, task.run.parameters)

        def discard_state() -> None:
            resume_path.unlink(missing_ok=True)
            trace.path.unlink(missing_ok=True)

        has_state = resume_path.exists() and trace.path.exists()
        if not has_state or MODIFIED in trace.read_dependencies(task.known_outputs)[0].values():
            discard_state()
        values = task.run.values | {"result": str(result_path)}
        if is_resumable:
            values[RESUME_PARAMETER] = str(resume_path)
        inject_values(notebook, values)
        startup_code = trace.start([Path(directory), resume_path])
        error = execute_notebook(
            notebook, env=env, kernel_arguments=["-c", startup_code], is_cancelled=is_cancelled
        )
        scores, error = ({}, error) if error else _read_scores(result_path)
        dependencies, outputs = trace.read_dependencies(task.known_outputs)
        if not (error or trace.is_installed()):
            scores, error = {}, "The `python3` kernel did not log its inputs; expected ipykernel."
        if not error or not resume_path.exists():
            discard_state()
    return RunResult(scores, error, dependencies, outputs, nbformat.writes(notebook).encode())


def _read_scores(path: Path) -> tuple[dict[str, Any], str]:
    with suppress(OSError, ValueError):
        if isinstance(scores := json.loads(path.read_bytes()), dict):
            return scores, ""
    return {}, "The notebook wrote no JSON object to `result`."
