"""Logs the paths that a run accesses. A kernel executes this file before its first cell.

The kernel may have no crlkit, and must start quickly, so this file imports none of it.
"""

import hashlib
import json
import os
import shutil
import sys
from contextlib import suppress
from importlib.util import source_from_cache
from threading import RLock
from traceback import walk_stack
from types import FrameType
from typing import Any

# These list directories to find modules or temporary files, not data.
IGNORED_LISTERS = ("importlib", "_frozen_importlib", "pkgutil", "crlkit._internal.storage")


def get_signature(path: str) -> str:
    """A string that changes whenever the file does, or the entries of the directory do."""
    try:
        if not os.path.isdir(path):
            return _format_stat(os.stat(path))
        with os.scandir(path) as entries:
            lines = [f"{e.name} {_format_stat(e.stat()) if e.is_file() else ''}" for e in entries]
        return hashlib.sha256(os.fsencode("\n".join(sorted(lines)))).hexdigest()[:16]
    except (OSError, ValueError):
        return "missing"


def format_entry(access: str, path: str, signature: str) -> bytes:
    """One line of a trace. It starts with the newline, so a truncated entry spoils no other."""
    return b"\n" + json.dumps([access, path, signature]).encode()


def _format_stat(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _is_listing_data(caller: FrameType) -> bool:
    """False if `caller` searches for modules, or runs while an installed library is imported."""
    return not str(caller.f_globals.get("__name__")).startswith(IGNORED_LISTERS) and not any(
        frame.f_code.co_name == "<module>"
        and "site-packages" in frame.f_code.co_filename
        and frame.f_globals.get("__name__") != "__main__"
        for frame, _ in walk_stack(caller)
    )


class Tracer:
    """An audit hook that logs the first access of each kind to each path.

    The kinds are "read", "write" (new contents) and "modify" (append, remove or make a directory).
    Before the run writes one of `protected_paths`, the existing file is copied.
    """

    def __init__(self, trace_path: str, ignored_prefixes: list, protected_paths: list) -> None:
        self.file = open(trace_path, "ab", buffering=0)  # noqa: SIM115
        self.ignored_prefixes = tuple(ignored_prefixes)
        self.protected_paths = set(map(os.path.realpath, protected_paths))
        self.working_directory = os.getcwd()
        self.logged: set[tuple[str, str]] = set()
        self.lock, self.is_logging = RLock(), False

    def __call__(self, event: str, arguments: tuple) -> None:
        if event == "open":
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self.log_access("read", path)
            if flags & os.O_APPEND:
                self.log_access("modify", path)
            elif flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self.log_access("write", path)
        elif event == "os.rename":
            self.log_access("write", arguments[1])
        elif event == "os.remove" or (event == "os.mkdir" and not os.path.exists(arguments[0])):
            self.log_access("modify", arguments[0])
        elif event == "import":  # it has a path for an extension module
            self.log_access("read", arguments[1])
        elif event == "sqlite3.connect":
            self.log_access("read", arguments[0])
        elif event in ("os.listdir", "os.scandir") and _is_listing_data(sys._getframe(1)):
            self.log_access("read", arguments[0] or ".")

    def log_access(self, access: str, raw_path: Any) -> None:
        """Log `raw_path`: as a relative path if it is one, or is in the working directory."""
        if not isinstance(raw_path, str | bytes | os.PathLike):  # a file descriptor
            return
        path = os.path.abspath(os.fsdecode(raw_path))
        if "__pycache__" in path:
            if access != "read" or not path.endswith(".pyc"):
                return
            with suppress(ValueError):
                path = source_from_cache(path)
        is_ignored = (path + os.sep).startswith(self.ignored_prefixes) or ".saving-" in path
        if is_ignored or (access, path) in self.logged:
            return
        with self.lock:
            if self.is_logging:  # the accesses of this method itself
                return
            self.is_logging = True
            try:
                if access == "write" and os.path.realpath(path) in self.protected_paths:
                    self._back_up_file(path)
                name = path
                if not os.path.isabs(raw_path) or path.startswith(self.working_directory + os.sep):
                    name = os.path.relpath(path, self.working_directory)
                self.file.write(format_entry(access, name, get_signature(path)))
                self.logged.add((access, path))
            finally:
                self.is_logging = False

    def _back_up_file(self, path: str) -> None:
        if os.path.isfile(path):
            shutil.copy2(path, f"{path}.{os.stat(path).st_mtime_ns}.bak")


def install_tracer(**options: Any) -> None:
    """Trace this process until it exits."""
    tracer = Tracer(**options)
    sys.addaudithook(tracer)
    with suppress(ImportError):
        import safetensors

        safe_open = safetensors.safe_open

        def open_traced(filename: Any, *arguments: Any, **keywords: Any) -> Any:
            tracer.log_access("read", filename)  # compiled code raises no audit event
            return safe_open(filename, *arguments, **keywords)

        safetensors.safe_open = open_traced  # type: ignore[assignment, misc]
    tracer.file.write(format_entry("installed", "", ""))
