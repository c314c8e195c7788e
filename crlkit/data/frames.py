"""DataFrames as arguments of a dataset: their columns name the variables and the classes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import pandas as pd

from crlkit._internal.names import get_column_names, has_default_names, order_columns
from crlkit._internal.validation import get_names
from crlkit.data.variables import Variable, as_variables

type Classes = Mapping[str, tuple[str, ...]]


def as_frame(values: Any) -> Any:
    """Convert a named Series to a DataFrame of one column. Anything else is unchanged."""
    is_named_series = isinstance(values, pd.Series) and values.name is not None
    return values.to_frame() if is_named_series else values


def encode_classes(factors: Any) -> tuple[Any, dict[str, tuple[str, ...]]]:
    """Replace each categorical column of strings by its codes. Also return their class names.

    >>> frame, classes = encode_classes(pd.DataFrame({"pet": pd.Categorical(["dog", "cat"])}))
    >>> frame["pet"].tolist(), classes
    ([1, 0], {'pet': ('cat', 'dog')})
    """
    if not isinstance(factors, pd.DataFrame):
        return factors, {}
    encoded, classes = factors.copy(deep=False), {}
    for name, column in factors.items():
        if column.dtype == "category" and column.cat.categories.dtype.kind == "O":
            classes[str(name)] = tuple(map(str, column.cat.categories))
            encoded[name] = column.cat.codes.where(column.notna())
    return encoded, classes


def create_variable(name: str, column: int, classes: Classes) -> Variable:
    """Create a variable of one column, which is categorical if `classes` has its name."""
    if name in classes:
        return Variable(name, (column,), "class", (0, len(classes[name]) - 1))
    return Variable(name, (column,))


def resolve_variables(
    variables: int | Iterable[str | Variable],
    column_names: Sequence[str] | None,
    others: Sequence[Variable],
    classes: Classes,
) -> tuple[Variable, ...]:
    """Convert `variables` to `Variable`s. A count takes its names from `column_names`, if any."""
    if isinstance(variables, int) and column_names:
        other_names = {name for other in others for name in other.factor_names}
        names = [name for name in column_names if name not in other_names]
        if len(names) == variables and not has_default_names(names):
            used_columns = {column for other in others for column in other.columns}
            columns = (column for column in count() if column not in used_columns)
            return tuple(create_variable(name, next(columns), classes) for name in get_names(names))
    items = get_names(variables) if isinstance(variables, int | str) else variables
    return as_variables(
        create_variable(item, i, classes) if isinstance(item, str) else item
        for i, item in enumerate(items)
    )


def order_factors(factors: Any, variables: Sequence[Variable]) -> Any:
    """Order a DataFrame's columns as `variables` index them. Anything else is unchanged."""
    names = get_column_names(factors)
    if names is None:
        return factors
    expected = {}
    for variable in variables:
        has_unnamed_columns = len(variable.columns) > 1 and not variable.parts
        for column, name in zip(variable.columns, variable.factor_names, strict=True):
            is_positional = has_unnamed_columns and name not in names and column < len(names)
            expected[column] = names[column] if is_positional else name
    return order_columns(factors, [expected[column] for column in sorted(expected)], "factors")


def order_graph(graph: Any, names: Sequence[str]) -> Any:
    """Order a DataFrame's rows and columns as `names`. Anything else is unchanged."""
    if not isinstance(graph, pd.DataFrame):
        return graph
    if has_default_names(graph.index) and len(graph) == graph.shape[1]:
        graph = graph.set_axis(graph.columns)
    return order_columns(order_columns(graph, names, "graph").T, names, "graph's index").T
