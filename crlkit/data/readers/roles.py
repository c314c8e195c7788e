"""Assignment of a role, such as labels or targets, to each table and array of a dataset."""

import re
from collections.abc import Callable
from pathlib import Path

from crlkit._internal.names import quote_names
from crlkit.data.readers.request import ReadRequest
from crlkit.data.readers.sources import Source, list_sources

ROLE_NAMES = {  # a table or array has the role if it has one of these names
    "images": ("images", "imgs", "frames", "observations", "features", "x"),
    "labels": ("labels", "factors", "latents", "y"),
    "targets": ("targets", "interventions"),
    "regimes": ("regimes", "actions"),
    "episodes": ("episodes", "episode"),
    "variable names": ("keys", "causal_keys", "variables"),
}
ALL_ROLE_NAMES = {name for names in ROLE_NAMES.values() for name in names}
ANNOTATION_ROLES = ("labels", "targets", "regimes")
ANNOTATION_NAME_PATTERN = re.compile("label|target|intervention|regime", re.IGNORECASE)


def assign_roles(
    sources: list[Source], request: ReadRequest, has_image_files: bool
) -> tuple[dict[str, Source], list[Source]]:
    """Return the source of each role, by option or else by name; and the sources with no role."""
    explicit_roles = ANNOTATION_ROLES if has_image_files else ("images", *ANNOTATION_ROLES)
    roles = {
        role: _find_source(str(name), role, sources, request)
        for role in explicit_roles
        if (name := request.get_option(role)) is not None
    }
    ignored = [s for s in sources if request.is_ignored(s.name, str(s)) and s not in roles.values()]
    request.record("Not used", "ignored", map(str, ignored))
    assigned = {*ignored, *roles.values()}
    remaining = [source for source in sources if source not in assigned]
    for role, names in ROLE_NAMES.items():
        matches = [
            source
            for source in remaining
            if source.name.casefold() in names and (source.is_array or role in ANNOTATION_ROLES)
        ]
        if role in ANNOTATION_ROLES and not matches:  # the longest sheet of labels.xlsx
            sheets = [s for s in remaining if not s.is_array and s.path.stem.casefold() in names]
            matches = [s for s in sheets if s.name.casefold() not in ALL_ROLE_NAMES][:1]
        if role == "images" and not (matches or has_image_files):
            matches = _find_image_arrays(remaining)
        if role in roles or not matches:
            continue
        if len(matches) > 1:
            hint = f"Pass {role}= to select one" if role in explicit_roles else "Remove one"
            names_text = quote_names(request.get_name(s.path.parent / str(s)) for s in matches)
            raise ValueError(f"{request.root} has several sources of {role}: {names_text}. {hint}.")
        roles[role] = matches[0]
        remaining.remove(matches[0])
    return roles, remaining


def resolve_remaining(
    roles: dict[str, Source],
    remaining: list[Source],
    has_row_for_each_image: Callable[[Source], bool],
    request: ReadRequest,
) -> Source | None:
    """Return the only possible annotation, if no source has such a role. It may be the labels.

    Any other source that could annotate the images is an error. The rest are recorded as unused.
    """
    is_annotated = bool(roles.keys() & ANNOTATION_ROLES)
    candidates, unused = [], []
    for source in remaining:
        is_suspect = not is_annotated or ANNOTATION_NAME_PATTERN.search(source.name)
        if (is_suspect and not source.is_array) or has_row_for_each_image(source):
            candidates.append(source)
        else:
            unused.append(str(source))
    request.record("Not used", "no row for each image", unused)
    if len(candidates) > (0 if is_annotated else 1):
        raise create_role_error(candidates, request.root)
    return candidates[0] if candidates else None


def create_role_error(sources: list[Source], root: Path) -> ValueError:
    """The error for sources whose role is ambiguous."""
    name = sources[0].member or sources[0].path.name
    return ValueError(
        f"In {root}, {quote_names(map(str, sources))} may contain labels or targets. Name a table "
        f"labels.csv or targets.csv, or pass labels=, targets=, regimes= or ignore=, as in "
        f"ignore={name!r}."
    )


def _find_source(name: str, role: str, sources: list[Source], request: ReadRequest) -> Source:
    """Find the source that an option names: an array, a sheet, or the path of a file."""
    matches = [source for source in sources if name in (source.name, str(source))]
    path = request.root / Path(name).expanduser()
    if len(matches) != 1 and path.is_file():
        matches = [source for source in sources if source.path.samefile(path)] or list_sources(path)
    if len(matches) != 1:
        raise ValueError(
            f"{role}={name!r} must name one table or array in {request.root}. "
            f"Available: {quote_names(map(str, matches or sources))}."
        )
    return matches[0]


def _find_image_arrays(sources: list[Source]) -> list[Source]:
    """The arrays that have the dimensions of images; or else those of feature vectors."""
    dimensions = {source: len(source.read_shape()) for source in sources if source.is_array}
    return [s for s, n in dimensions.items() if n > 2] or [
        s for s, n in dimensions.items() if n == 2
    ]
