"""The state of one call of `data.read`: its options, and the summary of what it has used."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from crlkit._internal.names import quote_names
from crlkit._internal.validation import format_list

MAX_NAMES = 100  # of columns or classes in one line of the summary


@dataclass
class ReadRequest:
    """Readers get their options here, so that an option that none of them asks for is an error."""

    root: Path  # the directory that names are relative to
    options: dict[str, Any]
    ignore: list[str]
    summary: list[str] = field(default_factory=list)
    used_options: set[str] = field(default_factory=set)
    used_patterns: set[str] = field(default_factory=set)

    def get_option(self, name: str) -> Any:
        """Return the option `name`, or None if it was not given."""
        self.used_options.add(name)
        return self.options.get(name)

    def get_name(self, path: Path) -> str:
        """Return `path` relative to `root`, if it is inside it."""
        return path.as_posix().removeprefix(self.root.as_posix().rstrip("/") + "/")

    def is_ignored(self, *names: str) -> bool:
        """Whether one of `names` equals or matches a pattern of `ignore`."""
        patterns = {p for p in self.ignore for name in names if name == p or fnmatch(name, p)}
        self.used_patterns |= patterns
        return bool(patterns)

    def record(self, source: str, use: str, names: Iterable[str] | None = None) -> None:
        """Add a line to the summary. It lists `names`, and is omitted if they are empty."""
        if names is None:
            self.summary.append(f"{source}: {use}")
        elif names := list(names):
            self.summary.append(f"{source}: {use}: {format_list([*map(repr, names)], MAX_NAMES)}")

    def record_unused(self, paths: Iterable[Path], reason: str) -> None:
        """List unused files in the summary, with a line for each suffix."""
        names_by_suffix: dict[str, list[str]] = {}
        for path in paths:
            names_by_suffix.setdefault(path.suffix.lower(), []).append(self.get_name(path))
        for names in names_by_suffix.values():
            self.record("Not used", f"{reason}: {quote_names(names)}")

    def check_options_used(self) -> None:
        """Raise ValueError if an option had no effect."""
        for name, value in self.options.items():
            if value is not None and name not in self.used_options:
                raise ValueError(f"{name}={value!r} does not apply to the data in {self.root}.")
        if patterns := [pattern for pattern in self.ignore if pattern not in self.used_patterns]:
            raise ValueError(
                f"ignore= has {quote_names(patterns)}, which matches no file, column or array "
                f"that can be ignored in {self.root}."
            )
