"""Validation of integers, variable names and binary matrices, shared by all of crlkit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_VARIABLES = 1_000_000


class Named(Protocol):
    """Any object with a `name` attribute, such as a world's variable."""

    @property
    def name(self) -> str: ...


type Variables = int | Iterable[str | Named]


def format_list(names: Sequence[str], max_items: int = 8) -> str:
    """Join `names` with commas and a final "and", truncating after `max_items`.

    >>> format_list(["a", "b", "c"]), format_list(["a", "b", "c", "d"], max_items=2)
    ('a, b and c', 'a, b and 2 more')
    """
    if len(names) > max_items:
        names = [*names[:max_items], f"{len(names) - max_items} more"]
    *head, last = names
    return f"{', '.join(head)} and {last}" if head else last


def check_integer(value: object, parameter_name: str, minimum: int = 1) -> int:
    """Return `value` as an int. Raise ValueError unless it is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{parameter_name} must be an integer, {minimum} or more; got {value!r}.")
    return int(value)


def get_names(variables: Variables) -> tuple[str, ...]:
    """The names of K variables, given K, their names or their `Variable` objects.

    >>> get_names(3), get_names(["rain", "sun"])
    (('C1', 'C2', 'C3'), ('rain', 'sun'))
    """
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        k = check_integer(variables, "The number of variables")
        if k > MAX_VARIABLES:
            raise ValueError(f"A design has at most {MAX_VARIABLES:,} variables; got {k:,}.")
        return tuple(f"C{i + 1}" for i in range(k))
    names = tuple(str(getattr(variable, "name", variable)) for variable in variables)
    if not names:
        raise ValueError("There must be at least one variable.")
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Variable names must be unique; duplicates: {format_list(duplicates)}.")
    return names


def as_bits(values: ArrayLike, parameter_name: str) -> NDArray[np.bool_]:
    """Convert a binary matrix, or a list of bit strings such as "011", to a 2-D bool array."""
    if isinstance(values, list | tuple):
        values = [
            [ord(c) - ord("0") for c in row] if isinstance(row, str) else row for row in values
        ]
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"Every row of {parameter_name} must have the same length.") from None
    if array.ndim != 2 or array.size == 0:
        raise ValueError(
            f"{parameter_name} must be a non-empty 2-D array; got shape {array.shape}."
        )
    if array.dtype != bool and not np.isin(array, (0, 1)).all():
        raise ValueError(f"{parameter_name} must contain only 0 and 1 (or False and True).")
    return array.astype(bool)
