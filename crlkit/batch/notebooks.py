"""Execution of one notebook, with validated parameters."""

import asyncio
import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from papermill import PapermillExecutionError
from papermill.engines import NBClientEngine
from papermill.execute import raise_for_execution_errors, remove_error_markers
from papermill.iorw import load_notebook_node

from crlkit._internal.storage import atomic_write
from crlkit.batch.parameters import ParameterCell, format_path, inject_values

CELL_TIMEOUT_SECONDS = 24 * 3600  # papermill has no timeout by default
POLL_INTERVAL_SECONDS = 0.2


class NotebookError(RuntimeError):
    """A cell raised an exception, or the kernel died."""


def read_notebook(path: Path) -> NotebookNode:
    """Read a local notebook, with the metadata that papermill needs."""
    with path.open(encoding="utf-8") as file:
        try:
            return remove_error_markers(load_notebook_node(nbformat.read(file, as_version=4)))
        except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
            raise ValueError(f"{path} is not a notebook: {error}") from None


def run(
    notebook: str | os.PathLike,
    output: str | os.PathLike,
    parameters: Mapping[str, Any],
    quiet: bool = False,
) -> Path:
    """Run `notebook` with `parameters`, and return the path of the executed copy.

    That is `output`, with each field such as {seed} replaced. The copy is saved on failure too.
    """
    input_path = Path(notebook).expanduser()
    node = read_notebook(input_path)
    parameter_cell = ParameterCell(node)
    values = parameter_cell.coerce_values(parameters)
    output_path = Path(format_path(str(output), parameter_cell.defaults | values)).expanduser()
    if output_path.exists() and (output_path.samefile(input_path) or not _is_output(output_path)):
        raise ValueError(
            f"The executed copy would overwrite {output_path}, which is not an unedited output of "
            "an earlier run. Pass another output path."
        )
    if values:
        inject_values(node, values)
    node.metadata.papermill.update(input_path=str(input_path), output_path=str(output_path))
    with atomic_write(output_path) as file:  # first, so that an unwritable path fails at once
        error = execute_notebook(node, progress_bar=not quiet)
        node.metadata["crlkit"] = {"source_digest": _hash_source(node)}
        file.write(nbformat.writes(node).encode())
    if error:
        raise NotebookError(f"{input_path} failed with {error}. See {output_path}")
    return output_path


def execute_notebook(
    notebook: NotebookNode,
    progress_bar: bool = False,
    env: Mapping[str, str] | None = None,
    kernel_arguments: Sequence[str] = (),
    is_cancelled: Callable[[], bool] = lambda: False,
) -> str:
    """Execute `notebook` in place. Return the type and message of its error, or "" on success.

    `env` is added to the kernel's environment. An interrupt, or `is_cancelled()`, kills the kernel.
    """
    provisioners: list[Any] = []

    class KernelManager(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env={**os.environ, **(env or {})})
            provisioners.append(self.provisioner)

    # In the main thread, nbclient would replace the handler of SIGINT.
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(
            NBClientEngine.execute_notebook,
            notebook,
            "python3",
            kernel_manager_class=KernelManager,
            progress_bar=progress_bar,
            execution_timeout=CELL_TIMEOUT_SECONDS,
            extra_arguments=["--log-level=CRITICAL", *kernel_arguments],
        )
        try:
            while not (future.done() or is_cancelled()):
                wait([future], POLL_INTERVAL_SECONDS)
        finally:
            while not future.done():  # a loop, since the kernel may not have started yet
                if provisioners:
                    asyncio.run(provisioners.pop().kill())
                wait([future], POLL_INTERVAL_SECONDS)
    if error := future.exception():
        return f"{type(error).__name__}: {error}"
    try:
        raise_for_execution_errors(notebook, None)
    except PapermillExecutionError as cell_error:
        return f"{cell_error.ename}: {cell_error.evalue}"
    return ""


def _hash_source(notebook: NotebookNode) -> str:
    sources = [cell.source for cell in notebook.cells]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def _is_output(path: Path) -> bool:
    """Whether `path` is empty, or was written by a run and not edited or renamed since."""
    if not path.stat().st_size:
        return True
    with suppress(ValueError, AttributeError, TypeError, nbformat.ValidationError):
        notebook = nbformat.read(path, as_version=4)
        digest = _hash_source(notebook)
        # Plain papermill records the path, but no digest.
        is_edited = notebook.metadata.get("crlkit", {}).get("source_digest", digest) != digest
        return not is_edited and Path(notebook.metadata.papermill.output_path).name == path.name
    return False
