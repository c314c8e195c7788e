"""Parameter sweeps: run a notebook over a grid, and collect the results in one table."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from crlkit._internal.validation import check_integer
from crlkit.batch.executors import DaskExecutor, LocalExecutor
from crlkit.batch.grids import Grid, read_grid
from crlkit.batch.records import Record, read_records, save_result
from crlkit.batch.tables import build_row, read_rows, update_tables
from crlkit.batch.workers import Task


def sweep(
    path: str | os.PathLike,
    output_directory: str | os.PathLike,
    jobs: int | None = None,
    scheduler: str | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Run the grid at `path`, add its rows to results.csv in `output_directory`, and return them.

    A stored result is reused if its parameters, notebook code, input files, modules and crlkit's
    source are unchanged. Runs execute locally, or on the Dask cluster at the address `scheduler`.
    `parameters` override the grid's. A failed run gets a row with its `error`. The next call
    retries it, and resumes its training.
    """
    if jobs is not None:
        check_integer(jobs, "jobs", 1)
    grid = read_grid(Path(path).expanduser(), parameters or {})
    directory = Path(output_directory).expanduser().resolve()
    directory.mkdir(parents=True, exist_ok=True)
    with _acquire_lock(directory):
        for name in "results.csv", "superseded.csv":
            read_rows(directory / name)  # an invalid table is rejected before any run
        stored = read_records(directory)
        current: dict[str, Record] = {}  # by run key
        writers: dict[str, str] = {}  # the run ID for each output path
        try:
            with DaskExecutor(scheduler) if scheduler else LocalExecutor(jobs) as executor:
                for record in _collect_records(grid, directory, stored, executor):
                    current[record.key] = record
                    _check_outputs(record, writers)
        finally:  # an interrupted sweep's table has its completed runs
            rows = [build_row(run, current[run.key]) for run in grid.runs if run.key in current]
            if rows:
                update_tables(directory, rows, _find_superseded_ids(stored, current))
    return pd.DataFrame(rows)


def _acquire_lock(directory: Path) -> Any:
    """Wait until no other sweep uses `directory`. If a sweep is killed, the OS frees its lock."""
    lock = FileLock(directory / ".lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another sweep in {directory}", flush=True)
        return lock.acquire()


def _collect_records(
    grid: Grid, directory: Path, stored: list[Record], executor: LocalExecutor | DaskExecutor
) -> Iterator[Record]:
    """Yield a record for each run: a stored one that is up to date, or else a new one."""
    attempts = defaultdict(list)
    for record in stored:
        attempts[record.key].append(record)
    names = {name for run in grid.runs for r in attempts[run.key] for name in r.dependencies}
    fingerprints = executor.get_fingerprints(names) if names else {}
    tasks, changed_names = [], set()
    for run in grid.runs:
        successes = [record for record in attempts[run.key] if not record.error]
        if valid := [r for r in successes if r.dependencies.items() <= fingerprints.items()]:
            yield valid[-1]
            continue
        if successes:
            changed_names |= {
                n for n, _ in successes[-1].dependencies.items() - fingerprints.items()
            }
        known_outputs = {path for record in attempts[run.key] for path in record.outputs}
        tasks.append(Task(grid.notebook, run, directory, known_outputs))
    if changed_names:
        print(f"Changed since the stored runs: {', '.join(sorted(changed_names)[:10])}", flush=True)
    completed = executor.execute_tasks(tasks) if tasks else []
    for count, (task, result) in enumerate(completed, len(grid.runs) - len(tasks) + 1):
        record = save_result(directory, grid, task.run, result)
        print(f"{count} of {len(grid.runs)}, {record.run_id}: {result.error or 'done'}", flush=True)
        yield record


def _check_outputs(record: Record, writers: dict[str, str]) -> None:
    """Stop the sweep if another run wrote one of this run's outputs. Adds them to `writers`."""
    for path in record.outputs:
        if writers.setdefault(os.path.realpath(path), record.run_id) != record.run_id:
            raise ValueError(
                f"Runs {writers[os.path.realpath(path)]} and {record.run_id} both wrote {path}. "
                "Give each run its own path."
            )


def _find_superseded_ids(stored: list[Record], current: dict[str, Record]) -> set[str]:
    """Earlier attempts at this sweep's runs, and runs on another version of a dependency."""
    versions: dict[str, str] = {}
    for record in current.values():
        versions |= record.get_versions()
    return {
        record.run_id
        for record in stored
        if record.key in current
        or any(versions.get(name, value) != value for name, value in record.get_versions().items())
    }
