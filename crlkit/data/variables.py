"""Causal variables, and the factor columns that store their ground-truth values."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from crlkit._internal.validation import get_names

Kind = Literal["continuous", "angle", "class"]


@dataclass(frozen=True)
class Variable:
    """A causal variable: the unit that an experiment can intervene on.

    `columns` are its column indices in the ground-truth factors; a 3-D position has three. `kind`
    sets how values are compared: as real numbers, as angles, or as categories. `range`
    is the (low, high) of its values, if known. For an angle it is one period, by default in
    radians. `parts` optionally names its columns.

    >>> Variable("position", columns=(0, 1), range=(-2, 2), parts=("x", "y")).factor_names
    ('x', 'y')
    """

    name: str
    columns: tuple[int, ...]
    kind: Kind = "continuous"
    range: tuple[float, float] | None = None
    parts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # Normalize lists and numpy scalars to tuples of Python numbers, so that equality works.
        object.__setattr__(self, "name", str(self.name))
        object.__setattr__(self, "columns", tuple(map(int, self.columns)))
        object.__setattr__(self, "parts", tuple(self.parts))
        if self.range is not None:
            object.__setattr__(self, "range", tuple(map(float, self.range)))
        if self.kind not in get_args(Kind):
            raise ValueError(f"{self.name}: kind must be in {get_args(Kind)}; got {self.kind!r}.")
        if not self.columns or min(self.columns) < 0:
            raise ValueError(f"{self.name}: columns must be one or more non-negative indices.")
        if self.parts and len(self.parts) != len(self.columns):
            raise ValueError(f"{self.name}: parts must give one name for each column.")

    @property
    def is_binary(self) -> bool:
        """Whether the variable is categorical with the values 0 and 1."""
        return (self.kind, self.range) == ("class", (0, 1))

    @property
    def factor_names(self) -> tuple[str, ...]:
        """One name for each column."""
        if self.parts or len(self.columns) == 1:
            return self.parts or (self.name,)
        return tuple(f"{self.name}[{i}]" for i in range(len(self.columns)))


def as_variables(variables: int | Iterable[str | Variable]) -> tuple[Variable, ...]:
    """Convert a count, names or `Variable`s to `Variable`s. A name is one continuous column."""
    items = get_names(variables) if isinstance(variables, int | str) else tuple(variables)
    converted = tuple(
        item if isinstance(item, Variable) else Variable(name, (i,))
        for i, (item, name) in enumerate(zip(items, get_names(items), strict=True))
    )
    columns = [column for variable in converted for column in variable.columns]
    if len(set(columns)) != len(columns):
        raise ValueError(f"Two variables share a factor column: the columns are {columns}.")
    return converted
