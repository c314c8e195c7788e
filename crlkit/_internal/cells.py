"""The value of a table's cell: a number in either decimal convention, a boolean, or missing."""

import math
import re

BOOLEAN_VALUES = {"true": 1.0, "yes": 1.0, "x": 1.0, "✓": 1.0, "false": 0.0, "no": 0.0, "·": 0.0}
MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?"}
NUMBER_PATTERNS = {  # by decimal separator
    decimal: re.compile(
        rf"[-+−]?((\d+|[1-9]\d{{0,2}}([{thousands}'’\s]\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)"
        r"([eE][-+−]?\d+)?\s?%?"
    )
    for decimal, thousands in (".,", ",.")
}


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with a decimal point or a decimal comma."""
    return any(pattern.fullmatch(cell) for pattern in NUMBER_PATTERNS.values())


def infer_decimal_separator(cell: str) -> str:
    """Return the decimal separator that `cell` implies, or "" if it implies none.

    >>> [infer_decimal_separator(cell) for cell in ("3,5", "1,200.5", "1.200", "12")]
    [',', '.', 'ambiguous .', '']
    """
    if "." not in cell and "," not in cell:
        return ""
    separators = [key for key, pattern in NUMBER_PATTERNS.items() if pattern.fullmatch(cell)]
    if len(separators) == 2:
        return "ambiguous ." if "." in cell else "ambiguous ,"
    return "".join(separators)


def parse_number(cell: str, decimal_separator: str) -> float:
    """Parse a number, a boolean as 1 or 0, or a missing value as NaN.

    >>> [parse_number(cell, ",") for cell in ("−1.200,5", "50%", "Yes", "n/a")]
    [-1200.5, 0.5, 1.0, nan]
    """
    if NUMBER_PATTERNS[decimal_separator].fullmatch(cell):
        text = re.sub(rf"[^-+\deE{decimal_separator}]", "", cell.replace("−", "-"))
        return float(text.replace(",", ".")) / (100 if cell.endswith("%") else 1)
    text = cell.casefold()
    if text in MISSING_VALUES or text in BOOLEAN_VALUES:
        return BOOLEAN_VALUES.get(text, math.nan)
    raise ValueError("which is not a number")


def format_cell(value: object) -> str:
    """Format the value of an xlsx cell, so that a float never looks like grouped thousands."""
    text = str(value)
    is_ambiguous = isinstance(value, float) and "ambiguous" in infer_decimal_separator(text)
    return text + "0" if is_ambiguous else text
