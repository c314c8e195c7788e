"""Display of users' names as literal text: escaping, truncation and font fallback."""

from collections.abc import Iterable
from functools import cache

from matplotlib.font_manager import fontManager, get_font

MAX_NAME_LENGTH = 24


def truncate_name(name: object, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return `name` on one line. A long one keeps both ends, since similar names differ there.

    >>> truncate_name("temperature of sensor 12", max_length=12)
    'temper…or 12'
    """
    text = " ".join(str(name).split())
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2]}…{text[-((max_length - 1) // 2) :]}"


def format_name(name: object, max_length: int = MAX_NAME_LENGTH) -> str:
    """Truncate and escape each line of `name` for matplotlib."""
    lines = _escape_missing_glyphs(name).split("\n")
    return escape_text("\n".join(truncate_name(line, max_length) for line in lines))


def escape_text(text: object) -> str:
    """Make matplotlib draw `text` literally, and not as mathtext.

    >>> print(escape_text("cost in $"))
    cost in \\$
    """
    escaped = _escape_missing_glyphs(text).replace("$", r"\$")
    # A legend omits a label that starts with an underscore, so prepend a zero-width space.
    return f"\u200b{escaped}" if escaped.startswith("_") else escaped


def compute_label_margin(names: Iterable[object]) -> float:
    """The inches to add to a figure whose default margin fits names of 15 characters."""
    return 0.08 * max(0, max(len(format_name(name)) for name in names) - 15)


def join_labels(labels: Iterable[object], separator: str = "; ") -> str:
    """Join `labels`, which may be numbers, for alt text."""
    return separator.join(map(str, labels))


@cache
def find_font_family(character: str) -> str | None:
    """An installed font family that has `character`: matplotlib's default one, if possible."""
    fonts = [font for font in fontManager.ttflist if not font.name.startswith("Last Resort")]
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", font.name)):
        if font.style == "normal" and get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def _escape_missing_glyphs(text: object) -> str:
    """Replace each character that no font has by its code point, so that names stay distinct."""
    return "".join(
        c if c in "\n " or find_font_family(c) else c.encode("unicode_escape").decode()
        for c in str(text)
    )
