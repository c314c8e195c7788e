"""Matching by name: where both sides have names, order is irrelevant and a mismatch is an error."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import Any

from crlkit._internal.validation import format_list, get_names


def match_names(names: Iterable[Hashable], expected: Sequence[str], source: str) -> list[int]:
    """Return the index in `names` of each name in `expected`. Names are compared as strings.

    A side that has only default names is matched by position. `source` is the owner of `names`,
    for the error message.

    >>> match_names(["b", "c", "a"], ["a", "b", "c"], "the design")
    [2, 0, 1]
    >>> match_names(["C1", "C2"], ["b", "a"], "the design")
    [0, 1]
    >>> match_names(["a", "B"], ["a", "b"], "the design")
    Traceback (most recent call last):
    ValueError: The names in the design must be 'a' and 'b'; missing: 'b'; unexpected: 'B'.
    """
    actual, expected = [str(name) for name in names], [str(name) for name in expected]
    indices, expected_set = {name: i for i, name in enumerate(actual)}, set(expected)
    mismatches = {
        "missing": [name for name in expected if name not in indices],
        "unexpected": [name for name in indices if name not in expected_set],
        "repeated": [name for name, count in Counter(actual).items() if count > 1],
    }
    if not any(mismatches.values()):
        return [indices[name] for name in expected]
    if len(actual) == len(expected) and (has_default_names(actual) or has_default_names(expected)):
        return list(range(len(expected)))
    details = [f"{kind}: {quote_names(items)}" for kind, items in mismatches.items() if items]
    raise ValueError(
        f"The names in {source} must be {quote_names(expected)}; {'; '.join(details)}."
    )


def has_default_names(names: Iterable[Hashable]) -> bool:
    """Whether `names` only number the positions: crlkit's C1, C2, ... or pandas' 0, 1, ..."""
    actual = tuple(map(str, names))
    return actual == tuple(map(str, range(len(actual)))) or actual == get_names(len(actual))


def get_column_names(table: Any) -> tuple[str, ...] | None:
    """Return the column names of a DataFrame; None for an array or for pandas' 0, 1, ..."""
    names = tuple(map(str, getattr(table, "columns", ())))
    return None if names == tuple(map(str, range(len(names)))) else names


def order_columns(table: Any, expected: Sequence[str] | None, source: str) -> Any:
    """Return a DataFrame with its columns in the order `expected`; anything else is unchanged.

    >>> import pandas as pd
    >>> list(order_columns(pd.DataFrame({"b": [1], "a": [2]}), ["a", "b"], "factors"))
    ['a', 'b']
    """
    if not (expected and hasattr(table, "columns")):
        return table
    return table.iloc[:, match_names(table.columns, expected, source)]


def restore_names(array: Any, names: Sequence[str], like: Any) -> Any:
    """If `like` is a DataFrame, convert `array`, with the columns `names`, to its labels and order.

    This inverts `order_columns(like, names, ...)`.
    """
    if not hasattr(like, "columns"):
        return array
    import pandas as pd  # slow, and `crlkit.design` does not need it

    if names:
        array = array[:, match_names(names, get_names(like.columns), "the result")]
    return pd.DataFrame(array, like.index, like.columns)


def make_unique(name: str, used_names: Container[str]) -> str:
    """Return a generated `name`, with a suffix if it collides with one of the user's names.

    >>> make_unique("z3", ["z1", "z2", "z3"])
    'z3_'
    """
    while name in used_names:
        name += "_"
    return name


def quote_names(names: Iterable[Hashable]) -> str:
    """List `names` in quotes, which show whitespace and commas within a name."""
    return format_list([repr(name) for name in names] or ["none"])
