"""Atomic file writes, and the disk cache."""

import errno
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from platformdirs import user_cache_path

TEMPORARY_NAME_PATTERN = re.compile(r"\.saving-[0-9a-f]{32}(\.lock)?")
MAX_BYTES = 4 * 2**30  # cache size limit for each file name prefix
MIN_RETENTION_SECONDS = 24 * 3600  # a file used more recently is kept, even above MAX_BYTES


@contextmanager
def atomic_write(path: str | os.PathLike) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` on success. `path` is never partly written.

    An existing file keeps its permissions, and a new one gets its directory's usual permissions.
    """
    path = Path(path).expanduser().resolve()
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "Not a writable file", str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_orphaned_files(path.parent)
    temporary_path = path.with_name(f".saving-{uuid4().hex}")
    try:
        with _lock_temporary_file(temporary_path):
            with temporary_path.open("xb") as file:
                with suppress(OSError):  # a new path, or a file system without permissions
                    shutil.copymode(path, temporary_path)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or temporary_path).startswith(str(temporary_path)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextmanager
def _lock_temporary_file(path: Path, blocking: bool = True) -> Iterator[None]:
    """Mark `path` as in use, and remove it on exit. If the process dies, the OS frees the lock."""
    from filelock import FileLock  # slow to import; lesson 1 should start quickly

    lock_path = path.with_suffix(".lock")
    lock = FileLock(lock_path)
    lock.acquire(blocking=blocking)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        lock.release()
        with suppress(OSError):  # Windows does not unlink a file that another process has open
            lock_path.unlink()


def _remove_orphaned_files(directory: Path) -> None:
    """Remove the temporary files of killed processes: those whose lock is free."""
    with suppress(OSError):
        for name in filter(TEMPORARY_NAME_PATTERN.fullmatch, os.listdir(directory)):
            temporary_path = (directory / name).with_suffix("")
            with suppress(OSError), _lock_temporary_file(temporary_path, blocking=False):
                pass


def get_cache_directory() -> Path:
    """$CRLKIT_CACHE if set, otherwise the user's cache directory."""
    return Path(os.environ.get("CRLKIT_CACHE") or user_cache_path("crlkit"))


def touch_and_evict(path: Path) -> None:
    """Mark `path` as used. Above `MAX_BYTES`, evict the least recently used files of its prefix."""
    with suppress(OSError):  # a read-only directory, or concurrent eviction by another process
        os.utime(path)
        entries = path.parent.glob(f"{path.name.split('-')[0]}-*{path.suffix}")
        total_bytes = 0
        for entry in sorted(entries, key=os.path.getmtime, reverse=True):
            total_bytes += entry.stat().st_size
            if total_bytes > MAX_BYTES and _is_stale(entry):
                entry.unlink()


def _is_stale(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > MIN_RETENTION_SECONDS
