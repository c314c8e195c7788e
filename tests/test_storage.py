"""Atomic writes and the disk cache: kills, concurrent writers, full and read-only disks."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from crlkit._internal.storage import atomic_write
from crlkit.worlds.rendering.cache import render_cached

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and permissions")

KILLED_WRITE = """
import os, signal, sys
from crlkit._internal.storage import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), signal.SIGKILL)
"""
# Above RLIMIT_FSIZE, a write fails part way, as it does on a full disk.
FULL_DISK = """
import resource, numpy, pytest
from crlkit._internal.parallel import cached_njit
from crlkit._internal.storage import atomic_write
from crlkit.worlds.rendering.cache import render_cached

def create_ones(count):
    return numpy.ones(count)

resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
with pytest.raises(OSError, match="'.*/data/model'"), atomic_write("data/model") as file:
    file.write(bytes(1_000))
assert render_cached(create_ones, 1_000).sum() == 1_000
assert cached_njit()(create_ones)(3).sum() == 3
"""


def write_bytes(path, contents):
    with atomic_write(path) as file:
        file.write(contents)


def kill_during_write(path):
    process = subprocess.run([sys.executable, "-c", KILLED_WRITE, path])
    assert process.returncode == -signal.SIGKILL


def test_next_save_removes_the_files_of_a_killed_save(tmp_path):
    write_bytes(tmp_path / "model", b"old")
    (tmp_path / ".saving-notes").write_text("a user's file")
    kill_during_write(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == b"old"
    assert len(os.listdir(tmp_path)) > 2
    write_bytes(tmp_path / "other", b"new")
    assert sorted(os.listdir(tmp_path)) == [".saving-notes", "model", "other"]


def test_render_after_a_killed_cache_write_is_correct_and_cleans_up(tmp_path, monkeypatch):
    monkeypatch.setenv("CRLKIT_CACHE", str(tmp_path))

    def render(count):
        return np.arange(count)

    render_cached(render, 4)
    (path,) = tmp_path.iterdir()
    path.unlink()
    kill_during_write(path)
    assert render_cached(render, 4).tolist() == [0, 1, 2, 3]
    assert list(tmp_path.iterdir()) == [path]


def test_concurrent_saves_do_not_remove_each_others_files(tmp_path):
    with atomic_write(tmp_path / "slow") as file, ThreadPoolExecutor(4) as pool:
        file.write(b"slow")
        list(pool.map(lambda i: write_bytes(tmp_path / "fast", bytes([i]) * 999), range(100)))
    assert (tmp_path / "slow").read_bytes() == b"slow"
    assert len(set((tmp_path / "fast").read_bytes())) == 1
    assert sorted(os.listdir(tmp_path)) == ["fast", "slow"]


def test_full_disk_keeps_the_old_file_and_only_disables_caches(tmp_path):
    write_bytes(tmp_path / "data" / "model", b"old")
    (tmp_path / "script.py").write_text(FULL_DISK)
    env = os.environ | {"CRLKIT_CACHE": "data"}
    command = [sys.executable, "-B", "script.py"]
    process = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert os.listdir(tmp_path / "data") == ["model"]
    assert (tmp_path / "data" / "model").read_bytes() == b"old"


def test_new_file_has_usual_permissions_and_existing_file_keeps_its_own(tmp_path):
    (tmp_path / "reference").touch()
    with atomic_write(tmp_path / "model") as file:
        # On Windows, a file keeps the permissions of the directory that it was created in.
        assert os.path.samefile(os.path.dirname(file.name), tmp_path)
    assert (tmp_path / "model").stat().st_mode == (tmp_path / "reference").stat().st_mode
    (tmp_path / "model").chmod(0o600)
    write_bytes(tmp_path / "model", b"private")
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o600


def test_directory_or_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in tmp_path, tmp_path / "pipe":
        with pytest.raises(OSError, match=path.name):
            write_bytes(path, b"new")
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="root ignores permissions")
@pytest.mark.parametrize("read_only_name", [".", "model"])
def test_read_only_destination_is_named_and_unchanged(tmp_path, read_only_name):
    write_bytes(tmp_path / "model", b"old")
    (tmp_path / read_only_name).chmod(0o500)
    with pytest.raises(PermissionError, match="/model'"):
        write_bytes(tmp_path / "model", b"new")
    assert (tmp_path / "model").read_bytes() == b"old"
