"""The stored results in a sweep's directory. A run's ID hashes its record, so none is replaced."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from crlkit._internal.storage import atomic_write
from crlkit.batch.grids import Grid, Run, compute_digest
from crlkit.batch.workers import RunResult


@dataclass(frozen=True)
class Record:
    """A run's scores or error, and all that shaped them."""

    key: str  # see Run
    notebook_path: str  # relative to the output directory
    code_digest: str
    dependencies: dict[str, str]
    outputs: list[str]
    scores: dict[str, Any]
    error: str

    @cached_property
    def run_id(self) -> str:
        """The stem of the run's files, and its `run` in results.csv."""
        return compute_digest(json.dumps([self.key, self.dependencies, self.scores, self.error]))

    def get_versions(self) -> dict[str, str]:
        """The fingerprints of the inputs, the software and the notebook's code."""
        inputs = {name: self.dependencies[name] for name in self.dependencies.keys() - self.outputs}
        return inputs | {f"<notebook {self.notebook_path}>": self.code_digest}


def read_records(directory: Path) -> list[Record]:
    """The records in `directory`, oldest first. A corrupt one is skipped, so its run repeats."""
    records = []
    for path in sorted(directory.glob("records/*.json"), key=os.path.getmtime):
        with suppress(ValueError, TypeError):
            record = Record(**json.loads(path.read_bytes()))
            if record.run_id == path.stem:
                records.append(record)
    return records


def save_result(directory: Path, grid: Grid, run: Run, result: RunResult) -> Record:
    """Save the executed notebook and the scores; then the record, which completes the run."""
    notebook_path = str(grid.notebook_path.resolve())
    with suppress(ValueError):  # on Windows, another drive
        notebook_path = os.path.relpath(notebook_path, directory)
    record = Record(
        run.key,
        notebook_path,
        grid.code_digest,
        result.dependencies,
        result.outputs,
        result.scores,
        result.error,
    )
    scores = b"" if result.error else json.dumps(result.scores).encode()
    for suffix, contents in (".ipynb", result.notebook), (".json", scores):
        path = directory / f"{record.run_id}{suffix}"
        if contents and not path.exists():
            with atomic_write(path) as file:
                file.write(contents)
    with atomic_write(directory / "records" / f"{record.run_id}.json") as file:
        file.write(json.dumps(asdict(record), indent=1).encode())
    return record
