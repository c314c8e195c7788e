"""Fingerprints of what shapes a run: files, directories, libraries and crlkit's source."""

import hashlib
import os
import platform
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.metadata import distributions
from pathlib import Path

from crlkit.batch.grids import compute_digest
from crlkit.batch.tracing import get_signature

PACKAGE_DIRECTORY = Path(__file__).parent.parent
SOURCE, INTERPRETER = "<crlkit>", "<python>"  # angle brackets tell these names from paths


def get_fingerprints(names: Iterable[str]) -> dict[str, str]:
    """The current fingerprint of each path or software name, on this machine."""
    software = get_software_fingerprints()
    return {name: software.get(name) or get_path_fingerprint(name) for name in names}


def get_path_fingerprint(path: str) -> str:
    """A hash of a file's contents; for a directory, of its entries' names, sizes and times."""
    signature = get_signature(path)
    return _hash_file(os.path.abspath(path), signature) if os.path.isfile(path) else signature


def get_software_fingerprints() -> dict[str, str]:
    """The fingerprints of crlkit's source, the interpreter, and each installed library."""
    source = {
        path.relative_to(PACKAGE_DIRECTORY).as_posix(): get_path_fingerprint(str(path))
        for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
    }
    interpreter = [platform.python_version(), os.environ.get("PYTHONPATH", "")]
    libraries = {f"<library {Path(p).name}>": digest for p, digest in find_libraries().items()}
    return libraries | {SOURCE: compute_digest(source), INTERPRETER: compute_digest(interpreter)}


def find_libraries() -> dict[str, str]:
    """Map the path of each installed top-level package or module to a hash of its files."""
    digests: defaultdict[str, list[str]] = defaultdict(list)
    for distribution in distributions():
        root = str(distribution.locate_file(""))
        for name, digest in _hash_record(distribution.read_text("RECORD") or "").items():
            digests[os.path.join(root, name)].append(digest)
    return {path: compute_digest(sorted(values)) for path, values in digests.items()}


@lru_cache(maxsize=1_000)
def _hash_record(record: str) -> dict[str, str]:
    """Hash a RECORD file, which has the checksum of each installed file, by top-level name."""
    lines = defaultdict(list)
    for line in record.splitlines():
        if ",sha256=" in line and "__pycache__" not in line:
            lines[line.partition(",")[0].partition("/")[0]].append(line)
    return {name: compute_digest("".join(sorted(group))) for name, group in lines.items()}


@cache
def _hash_file(path: str, signature: str) -> str:
    """`signature` only keys the cache, so that a sweep hashes an unchanged file once."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "unreadable"
