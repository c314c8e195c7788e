import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_notebook

IMPORTS = "import json, os, time\nfrom pathlib import Path\n"


def write_notebook(parameters, code="", *more_parameters, path="job.ipynb"):
    cells = [
        new_code_cell(source, metadata={"tags": ["parameters"]})
        for source in (f"{parameters}\nresult = ''", *more_parameters)
    ]
    nbformat.write(new_notebook(cells=[*cells, new_code_cell(IMPORTS + code)]), path)


def write_grid(runs, path="g.yaml"):
    Path(path).write_text(f"notebook: job.ipynb\nruns: {runs}")


def start_command(*arguments, **options):
    return subprocess.Popen(
        [Path(sys.executable).with_name("crlkit"), *arguments],
        # A background job ignores SIGINT, so restore the default handler.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )


def wait_until(predicate, timeout=120):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"timeout after {timeout} s"
        time.sleep(0.1)


def wait_for_text(path):
    wait_until(lambda: Path(path).exists() and Path(path).read_text())
    return Path(path).read_text()


def is_running(pid):
    try:
        return psutil.Process(pid).status() != "zombie"
    except psutil.NoSuchProcess:
        return False
