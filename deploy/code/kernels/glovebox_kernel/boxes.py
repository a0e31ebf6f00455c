"""Recognises box plots, of which matplotlib keeps nothing but the lines."""

import math
from typing import Any

from matplotlib import patches

Points = list[tuple[float, float]]

# The corners of a box's closed outline, without and with notches. A patch repeats one more.
OUTLINE_POINTS = (5, 6, 11, 12)
# Each box is compared with every line.
MAX_OUTLINES = 200


def read_boxes(axes: Any, lines: list[Any]) -> tuple[list[dict[str, Any]], bool]:
    """Returns the boxes, each with its `place` along the axis of names, and whether they lie flat."""
    joined = [line.get_xydata() for line in lines if line.get_linestyle() != "None"]
    filled = [patch.get_path().vertices for patch in axes.patches if isinstance(patch, patches.PathPatch)]
    outlines = [shape for shape in joined + filled if len(shape) in OUTLINE_POINTS and (shape[0] == shape[-1]).all()]
    if not 0 < len(outlines) <= MAX_OUTLINES:
        return [], False
    strokes = [shape for shape in joined if len(shape) == 2]
    # A triangle marks a mean.
    dots = [line.get_xydata() for line in lines if line.get_linestyle() == "None" and line.get_marker() != "^"]
    for flat in (False, True):
        all_strokes, all_dots = _turned(strokes, flat), _turned(dots, flat)
        boxes = [_read_box(outline, all_strokes, all_dots) for outline in _turned(outlines, flat)]
        if found := [box for box in boxes if box]:
            return found, flat
    return [], False


def _turned(shapes: list[Any], flat: bool) -> list[Points]:
    """Gives each point as its place along the axis of names, and its value."""
    return [[(b, a) if flat else (a, b) for a, b in shape.tolist()] for shape in shapes]


def _read_box(outline: Points, strokes: list[Points], dots: list[Points]) -> dict[str, Any] | None:
    place = (min(at for at, _ in outline) + max(at for at, _ in outline)) / 2
    # The first two corners are at the first quartile, and the top ones follow, whatever the notches do.
    first, third = outline[0][1], outline[2 if len(outline) <= 6 else 5][1]

    def is_here(at: float) -> bool:
        return math.isclose(at, place, rel_tol=1e-9, abs_tol=1e-9)

    whiskers = [end for (a, start), (b, end) in strokes if a == b and is_here(a) and start in (first, third)]
    # A whisker's cap crosses here too, but is never wider than the median, and is drawn before it.
    crossings = [
        (round(abs(a - b), 9), -order, value)
        for order, ((a, value), (b, other)) in enumerate(reversed(strokes))
        if a != b and value == other and is_here((a + b) / 2) and first <= value <= third
    ]
    if outline[1][1] != first or len(whiskers) < 2 or not crossings:
        return None
    return {
        "place": place,
        "min": min(whiskers),
        "first_quartile": first,
        "median": max(crossings)[2],
        "third_quartile": third,
        "max": max(whiskers),
        "outliers": [
            value for shape in dots if shape and is_here(shape[0][0]) for _, value in shape if math.isfinite(value)
        ],
    }
