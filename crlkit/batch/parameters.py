"""A notebook's parameters: their defaults, the types of their values, and their injection."""

import ast
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import yaml
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from papermill.parameterize import add_builtin_parameters

INJECTED_TAG = "injected-parameters"
CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
COLLECTION_TYPES = (list, tuple, set, dict)


class Expression(str):
    """The source of a default that is not a literal. Its type is unknown."""


class QuotedString(str):
    """A YAML scalar in quotes. It stays a string unless a default gives it another type."""


class StringLoader(yaml.BaseLoader):
    """Loads each scalar as a string, since the defaults set the types. Rejects a repeated key."""

    def construct_scalar(self, node: Any) -> str:
        return (QuotedString if node.style else str)(super().construct_scalar(node))

    def construct_mapping(self, node: Any, deep: bool = False) -> dict:
        mapping, keys = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in keys:
                mark = key.start_mark
                raise ValueError(f"{mark.name}, line {mark.line + 1}: repeated key {key.value!r}.")
            keys.add(key.value)
        return mapping


class ParameterCell:
    """A notebook's first `parameters` cell. Injected values are assigned in a new cell after it."""

    def __init__(self, notebook: NotebookNode) -> None:
        cells = [cell for cell in notebook.cells if has_tag(cell, "parameters")]
        self.defaults: dict[str, Any] = {}
        self.statements = parse_cell(cells[0].source).body if cells else []
        for statement in self.statements:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    self.defaults[name] = _evaluate_default(value or ast.Constant(None))
        self.reassigned_names = {
            name for cell in cells[1:] for name in _find_names(parse_cell(cell.source), ast.Store)
        }

    def coerce_values(self, raw_values: Mapping[str, Any]) -> dict[str, Any]:
        """Convert `raw_values` to their defaults' types. Reject one that would not take effect."""
        self._check_names(raw_values.keys())
        values = {}
        for name, raw_value in raw_values.items():
            default = self.defaults[name]
            value = coerce_value(raw_value, default)
            is_typed = default is not None and not isinstance(default, Expression)
            if is_typed and type(value) is not type(default):
                raise ValueError(
                    f"{name} must have type {type(default).__name__}, like its default "
                    f"{default!r}; got {raw_value!r}."
                )
            values[name] = value
        return values

    def _check_names(self, names: Iterable[str]) -> None:
        for name in (names := set(names)):
            if name in self.reassigned_names:
                raise ValueError(
                    f"A second `parameters` cell assigns {name}, which would replace the value "
                    "passed. Put all parameters in one cell."
                )
            if name not in self.defaults:
                available = ", ".join(self.defaults) or "none"
                raise ValueError(f"The notebook has no parameter {name!r}. Available: {available}.")
        for statement in self.statements:
            derived_names = _find_names(statement, ast.Store) - names
            if derived_names and (used_names := _find_names(statement, ast.Load) & names):
                raise ValueError(
                    f"The `parameters` cell computes {min(derived_names)} from the default of "
                    f"{min(used_names)}, not from the value passed. Move that line to a later cell."
                )


def load_yaml(source: str | BinaryIO) -> Any:
    """Parse YAML with `StringLoader`."""
    try:
        return yaml.load(source, StringLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"Invalid YAML: {error}") from None


def has_tag(cell: NotebookNode, tag: str) -> bool:
    """Whether `cell` has `tag`."""
    return tag in cell.metadata.get("tags", [])


def parse_cell(source: str) -> ast.Module:
    """Parse a code cell, which may have IPython's magics and shell commands."""
    return ast.parse(TransformerManager().transform_cell(source), "notebook cell")


def inject_values(notebook: NotebookNode, values: Mapping[str, Any]) -> None:
    """Assign `values` in a cell after the `parameters` cell, in place of any earlier injection.

    papermill's own injection turns tuples, and the keys of dicts, into strings.
    """
    cells = [cell for cell in notebook.cells if not has_tag(cell, INJECTED_TAG)]
    index = next(i for i, cell in enumerate(cells) if has_tag(cell, "parameters")) + 1
    source = "\n".join(f"{name} = {format_source(value)}" for name, value in values.items())
    cells.insert(index, new_code_cell(source, metadata={"tags": [INJECTED_TAG], "papermill": {}}))
    notebook.cells = cells


def coerce_value(value: Any, default: Any = None) -> Any:
    """Convert the strings in `value` to the types at the same positions in `default`.

    >>> coerce_value(["false", "1e-3", "7", "none", "no", {"a": "TRUE"}])
    [False, 0.001, 7, None, 'no', {'a': True}]
    >>> coerce_value("[011, 100]", ["001"]), coerce_value("(8, 9)", (1, 2.0))
    (['011', '100'], (8, 9.0))
    """
    if isinstance(default, COLLECTION_TYPES) and isinstance(value, str):
        is_tuple = value.startswith("(") and value.endswith(")")
        value = load_yaml(f"[{value[1:-1]}]" if is_tuple else value)
    if isinstance(value, dict):
        defaults = default if isinstance(default, dict) else {}
        key_default = _get_representative(defaults) if defaults else ""
        items = ((coerce_value(key, key_default), item) for key, item in value.items())
        return {key: coerce_value(item, defaults.get(key)) for key, item in items}
    if isinstance(value, list | tuple | set):
        if not isinstance(default, list | tuple | set):
            default = type(value)()
        item_defaults = [_get_representative(default)] * len(value)
        if isinstance(default, tuple) and len(default) == len(value):
            item_defaults = list(default)
        return type(default)(map(coerce_value, value, item_defaults))
    if isinstance(value, str):
        is_untyped = default is None or isinstance(default, Expression)
        if type(default) is str or (is_untyped and isinstance(value, QuotedString)):
            return str(value)
        value = _parse_scalar(str(value))
    return float(value) if type(default) is float and type(value) is int else value


def format_source(value: Any) -> str:
    """Python source that evaluates to `value`.

    >>> format_source({1: (float("inf"),), "a": [None, {2}]})
    "{1: (float('inf'),), 'a': [None, set([2])]}"
    """
    match value:
        case Expression():
            return str(value)
        case float():
            return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
        case None | int() | str() | bytes() | complex():
            return repr(value)
        case dict():
            items = (f"{format_source(key)}: {format_source(item)}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        case list():
            return f"[{', '.join(map(format_source, value))}]"
        case tuple():
            return f"({', '.join(map(format_source, value))}{',' if len(value) == 1 else ''})"
        case set():
            return f"set([{', '.join(sorted(map(format_source, value)))}])"
    raise ValueError(f"A parameter must be a Python literal; got {value!r}.")


def format_path(template: str, parameters: Mapping[str, Any]) -> str:
    """Replace each field of `template`, such as {seed}, with that parameter's value."""
    try:
        return template.format_map(add_builtin_parameters(dict(parameters)))
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(
            f"The path {template} has a field that is not a parameter: {error}. "
            "For a literal brace, write two."
        ) from None


def _evaluate_default(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        return Expression(ast.unparse(node))


def _find_names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in nodes if isinstance(node.ctx, context)}


def _get_representative(items: Iterable[Any]) -> Any:
    """One of `items` if they all have the same type, otherwise None."""
    return next(iter(items)) if len(set(map(type, items))) == 1 else None


def _parse_scalar(text: str) -> Any:
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return CONSTANTS.get(text.lower(), text)
