"""The local and Dask executors of a sweep. Leaving either context kills its running kernels."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from queue import SimpleQueue
from threading import Event

from crlkit._internal.parallel import get_cpu_count
from crlkit.batch.fingerprints import get_fingerprints
from crlkit.batch.workers import RunResult, Task, execute_task


class LocalExecutor(ExitStack):
    """Runs on this machine, `jobs` at a time; by default one per GPU, or else one per CPU."""

    def __init__(self, jobs: int | None) -> None:
        super().__init__()
        self.jobs = jobs

    def get_fingerprints(self, names: Iterable[str]) -> dict[str, str]:
        """The current fingerprints of `names`."""
        return get_fingerprints(names)

    def execute_tasks(self, tasks: list[Task]) -> Iterator[tuple[Task, RunResult]]:
        """Yield the results in order of completion."""
        available_envs: SimpleQueue[dict[str, str]] = SimpleQueue()
        gpus = get_visible_gpus() if len(tasks) > 1 else []
        for env in build_environments(len(tasks), self.jobs, gpus):
            available_envs.put(env)
        cancelled = Event()

        def execute_job(task: Task) -> RunResult:
            env = available_envs.get()
            try:
                return execute_task(task, env, cancelled.is_set)
            finally:
                available_envs.put(env)

        pool = ThreadPoolExecutor(available_envs.qsize())  # each thread only waits for its kernel
        self.callback(pool.shutdown)
        self.callback(cancelled.set)
        self.callback(pool.shutdown, wait=False, cancel_futures=True)  # callbacks run in reverse
        futures = {pool.submit(execute_job, task): task for task in tasks}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()


class DaskExecutor(ExitStack):
    """Runs on a Dask cluster. If a worker dies, the scheduler reassigns its runs."""

    def __init__(self, scheduler: str) -> None:
        super().__init__()
        try:
            from distributed import Client
        except ImportError:
            raise ValueError("scheduler requires Dask. Install crlkit's `cluster` extra.") from None
        self.client = self.enter_context(Client(scheduler, timeout=20, set_as_default=False))
        if not self.client.nthreads():
            print("Waiting for the cluster's first worker.", flush=True)

    def get_fingerprints(self, names: Iterable[str]) -> dict[str, str]:
        """The current fingerprints of `names` on a worker, where the runs read them."""
        return self.client.submit(get_fingerprints, list(names), pure=False).result()

    def execute_tasks(self, tasks: list[Task]) -> Iterator[tuple[Task, RunResult]]:
        """Yield the results in order of completion."""
        from distributed import as_completed

        futures = {self.client.submit(execute_dask_task, task, pure=False): task for task in tasks}
        for future in as_completed(futures, loop=self.client.loop):
            try:
                result = future.result()
            except Exception as exception:  # such as a run that crashed several workers
                result = RunResult(error=f"{type(exception).__name__}: {exception}")
            future.release()
            yield futures[future], result


def execute_dask_task(task: Task) -> RunResult:
    """Execute `task` on a worker, until its client disconnects."""
    from distributed import get_worker

    worker = get_worker()
    task_state = worker.state.tasks[worker.get_current_task()]
    env = build_thread_environment(get_cpu_count())
    return execute_task(task, env, lambda: task_state.state == "cancelled")


def build_thread_environment(thread_count: int) -> dict[str, str]:
    """All three variables: Dask sets those that are unset to 1, and torch prefers MKL's."""
    return {f"{name}_NUM_THREADS": str(thread_count) for name in ("OMP", "MKL", "OPENBLAS")}


def build_environments(run_count: int, jobs: int | None, gpus: list[str]) -> list[dict[str, str]]:
    """The environment variables of each concurrent job: its thread count and its GPU.

    >>> [env["CUDA_VISIBLE_DEVICES"] for env in build_environments(9, 3, ["0", "5"])]
    ['0', '5', '0']
    """
    job_count = min(run_count, jobs or len(gpus) or get_cpu_count())
    thread_env = build_thread_environment(max(1, get_cpu_count() // job_count))
    gpu_envs = [
        {"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {} for i in range(job_count)
    ]
    return [thread_env | gpu_env for gpu_env in gpu_envs]


def get_visible_gpus() -> list[str]:
    """The CUDA devices, as identifiers for $CUDA_VISIBLE_DEVICES."""
    from torch.cuda import device_count  # slow to import, and a Dask client does not need it

    gpu_ids = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return [gpu_ids[i] if any(gpu_ids) else str(i) for i in range(device_count())]
