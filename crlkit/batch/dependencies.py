"""The dependencies of a run: the paths that it names or opens, and the software that it imports."""

import ast
import json
import os
import re
import sysconfig
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from platformdirs import user_cache_path

from crlkit._internal.storage import get_cache_directory
from crlkit.batch import tracing
from crlkit.batch.fingerprints import (
    INTERPRETER,
    PACKAGE_DIRECTORY,
    SOURCE,
    find_libraries,
    get_path_fingerprint,
    get_software_fingerprints,
)
from crlkit.batch.parameters import format_source, parse_cell

MODIFIED = "modified during the run"  # equals no fingerprint, so the result is never reused


class Trace:
    """A file that logs what a run accessed, each with its signature at that time.

    It outlives a killed run, and so tells whether that run's training may resume.
    """

    def __init__(self, path: Path, notebook: NotebookNode, parameters: Mapping[str, Any]) -> None:
        self.path = path
        self.parameter_paths = _find_paths(format_source(dict(parameters)))
        code_cells = (cell for cell in notebook.cells if cell.cell_type == "code")
        self.literal_paths = {path for cell in code_cells for path in _find_paths(cell.source)}

    def start(self, ignored_paths: list[Path]) -> str:
        """Log the software and the named paths. Return the code that makes a kernel log the rest.

        Named paths count because compiled code and subprocesses raise no audit events.
        """
        entries = [("software", *item) for item in get_software_fingerprints().items()]
        for path in sorted(self.parameter_paths | self.literal_paths):
            paths = [path] if os.path.isfile(path) else []
            if not os.path.exists(path) and re.fullmatch(r"\S+\.[A-Za-z]\w*", path):
                paths = [path]  # it looks like a file name, and the code may test whether it exists
            elif path in self.parameter_paths and os.path.isdir(path):
                is_ancestor = Path.cwd().is_relative_to(os.path.realpath(path))
                paths = [] if is_ancestor else [directory for directory, _, _ in os.walk(path)]
            entries += [("named", p, tracing.get_signature(p)) for p in paths]
        with self.path.open("ab") as file:
            file.writelines(tracing.format_entry(*entry) for entry in entries)
        options = {
            "trace_path": str(self.path),
            "ignored_prefixes": [*map(str, ignored_paths), *_get_system_prefixes()],
            "protected_paths": list(self.parameter_paths),
        }
        module = f"__import__('runpy').run_path({tracing.__file__!r})"
        return f"{module}['install_tracer'](**{options!r})"

    def read_dependencies(self, known_outputs: Collection[str]) -> tuple[dict[str, str], list[str]]:
        """Return the fingerprint of each dependency, and the files that are outputs.

        An output is a file that a parameter names and the run wrote. It is also a dependency: the
        run repeats if it is lost. `known_outputs` are those of earlier attempts at this run.
        """
        entries = list(self._read_entries())
        replaced = {os.path.realpath(path) for access, path, _ in entries if access == "write"}
        written = replaced | {os.path.realpath(p) for access, p, _ in entries if access == "modify"}
        written_trees = written | {str(parent) for p in written for parent in Path(p).parents}
        outputs = {path for path in self.parameter_paths if os.path.realpath(path) in replaced}

        # A file that the run wrote before it read it is no input.
        first_accesses = _get_first_entries(entries, "read", "write", "modify")
        signatures = {path: s for path, (access, s) in first_accesses.items() if access == "read"}
        for path, (_, signature) in _get_first_entries(entries, "named").items():
            if os.path.realpath(path) in written_trees:
                continue
            is_new = signature == "missing" or path in known_outputs
            if is_new and signature != tracing.get_signature(path):  # written by compiled code
                outputs |= {path} & self.parameter_paths
            else:
                signatures.setdefault(path, signature)

        dependencies = _extract_software(signatures, _get_first_entries(entries, "software"))
        for path, signature in signatures.items():
            is_changed = signature != tracing.get_signature(path)
            if is_changed and not _is_within(path, written):
                dependencies[path] = MODIFIED
            elif os.path.isdir(path) or (os.path.dirname(path) or ".") not in signatures:
                dependencies[path] = get_path_fingerprint(path)  # else its directory covers it
        dependencies |= {path: get_path_fingerprint(path) for path in outputs}
        return dict(sorted(dependencies.items())), sorted(outputs)

    def is_installed(self) -> bool:
        """Whether the kernel logged its accesses."""
        return any(access == "installed" for access, _, _ in self._read_entries())

    def _read_entries(self) -> Iterator[list[str]]:
        for line in self.path.read_bytes().splitlines():
            with suppress(ValueError):  # truncated by a kill or a full disk
                yield json.loads(line)


def _get_first_entries(entries: list[list[str]], *accesses: str) -> dict[str, tuple[str, str]]:
    """The (access, signature) of each path's first entry among `accesses`."""
    return {path: (access, s) for access, path, s in reversed(entries) if access in accesses}


def _is_within(path: str, roots: set[str]) -> bool:
    real_path = Path(os.path.realpath(path))
    return not roots.isdisjoint(map(str, (real_path, *real_path.parents)))


def _extract_software(signatures: dict[str, str], initial: dict[str, tuple]) -> dict[str, str]:
    """Remove the files of crlkit and of libraries from `signatures`. Return their fingerprints."""
    names, libraries = {SOURCE, INTERPRETER}, find_libraries()
    roots = {os.path.dirname(path) + os.sep for path in libraries}
    for path in list(signatures):
        absolute_path = os.path.abspath(path)
        if absolute_path.startswith(f"{PACKAGE_DIRECTORY}{os.sep}") and path.endswith(".py"):
            del signatures[path]
            continue
        for root in filter(absolute_path.startswith, roots):
            name = absolute_path.removeprefix(root).partition(os.sep)[0]
            if root + name in libraries:
                del signatures[path]
                if not name.endswith(".dist-info"):  # any search for plugins reads them all
                    names.add(f"<library {name}>")
                break
    current = get_software_fingerprints()
    return {n: current[n] if current[n] in initial.get(n, ()) else MODIFIED for n in names}


def _find_paths(source: str) -> set[str]:
    """The string literals in `source`, and their words, as normalized paths."""
    try:
        nodes = [node for node in ast.walk(parse_cell(source)) if isinstance(node, ast.Constant)]
    except SyntaxError:  # the kernel reports it
        return set()
    texts = [node.value for node in nodes if isinstance(node.value, str) and "\0" not in node.value]
    words = {word for text in texts for word in (text, *text.split()) if word}
    return {os.path.normpath(os.path.expanduser(word)) for word in words}


def _get_system_prefixes() -> list[str]:
    """The standard library, the caches and the operating system's state: none of them is input."""
    stdlib = sysconfig.get_path("stdlib")
    prefixes = [
        os.path.join(stdlib, name) for name in os.listdir(stdlib) if "-packages" not in name
    ]
    prefixes += ["/proc/", "/sys/", "/dev/null", "/dev/urandom", "/etc/"]
    prefixes.append(os.path.join(tempfile.gettempdir(), "ipykernel_"))  # cells' file names
    caches = get_cache_directory(), user_cache_path("matplotlib")
    return prefixes + [f"{directory.absolute()}{os.sep}" for directory in caches]
