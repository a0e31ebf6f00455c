"""Reads the data back out of a matplotlib figure. It is imported only once there is one."""

import math
from typing import Any

from matplotlib import category, collections, container, dates, patches

from .boxes import read_boxes

# A figure's points, bars, slices and outliers together. What is cut off is marked.
MAX_VALUES = 20_000
MAX_PLOTS = 100


def read_chart(figure: Any) -> dict[str, object]:
    every_axes = [axes for axes in figure.get_axes() if axes.get_visible() and axes.get_label() != "<colorbar>"]
    budget = _Budget()
    plots = [_read_plot(axes, budget) for axes in every_axes[:MAX_PLOTS]]
    return {"title": figure.get_suptitle(), "plots": plots, "truncated": budget.exceeded or len(every_axes) > MAX_PLOTS}


class _Budget:
    def __init__(self) -> None:
        self._left = MAX_VALUES
        self.exceeded = False

    def take(self, values: Any) -> Any:
        taken = values[: self._left]
        self._left -= len(taken)
        self.exceeded |= len(taken) < len(values)
        return taken


class _Axis:
    """Turns the numbers that matplotlib draws back into the dates or names that they stood for."""

    def __init__(self, axis: Any) -> None:
        self._axis = axis
        converter = axis.get_converter()
        self._names: dict[float, str] = {}
        self.scale: str = axis.get_scale()
        # pandas draws a regular time series as the ordinals of its periods.
        self._frequency = getattr(axis, "freq", None) if type(converter).__name__ == "PeriodConverter" else None
        if self._frequency or isinstance(converter, dates.DateConverter | dates._SwitchableDateConverter):
            self.scale = "datetime"
        elif isinstance(converter, category.StrCategoryConverter):
            self.scale, self._names = "categorical", {place: name for name, place in axis.units._mapping.items()}
        self._places = [float(place) for place in axis.get_majorticklocs()]
        self._labels = [label.get_text() for label in axis.get_majorticklabels()]

    def value(self, place: float) -> float | str:
        if self.scale != "datetime":
            return self._names.get(place, place)
        if self._frequency:
            import pandas

            return str(pandas.Period(ordinal=round(place), freq=self._frequency).to_timestamp().isoformat())
        return str(dates.num2date(place).replace(tzinfo=None).isoformat())

    def name(self, place: float, ticked: bool) -> str:
        """Names a bar or a box: by the nearest tick if the ticks name them, else by where it is."""
        if (ticked or self.scale == "categorical") and self._labels:
            nearest = min(zip(self._places, self._labels, strict=False), key=lambda tick: abs(tick[0] - place))
            return str(nearest[1])
        value = self.value(place)
        return value if isinstance(value, str) else f"{value:.12g}"

    def has_chosen_ticks(self) -> bool:
        return type(self._axis.get_major_locator()).__name__ == "FixedLocator"

    def describe(self) -> dict[str, object]:
        ticks = [self.value(place) if self.scale == "datetime" else place for place in self._places]
        return {"label": self._axis.get_label_text(), "scale": self.scale, "ticks": ticks, "tick_labels": self._labels}


def _read_plot(axes: Any, budget: _Budget) -> dict[str, object]:
    title = axes.get_title() or axes.get_title("left") or axes.get_title("right")
    x, y = _Axis(axes.xaxis), _Axis(axes.yaxis)
    # Polar and 3D axes place their data otherwise.
    content = _read_content(axes, x, y, budget) if axes.name == "rectilinear" else {"kind": "other"}
    return {"title": title, "x": x.describe(), "y": y.describe(), **content}


def _read_content(axes: Any, x: _Axis, y: _Axis, budget: _Budget) -> dict[str, object]:
    if wedges := [patch for patch in axes.patches if isinstance(patch, patches.Wedge)]:
        return {"kind": "pie", "slices": [_read_slice(wedge) for wedge in budget.take(wedges)]}
    if groups := [found for found in axes.containers if isinstance(found, container.BarContainer)]:
        horizontal = groups[0].orientation == "horizontal"
        bars = [bar for group in groups for bar in _read_bars(group, y if horizontal else x, budget)]
        return {"kind": "bar", "horizontal": horizontal, "bars": bars}
    # Lines such as axhline's have only one of their coordinates in the data's terms.
    lines = [line for line in axes.lines if line.get_transform() == axes.transData]
    boxes, horizontal = read_boxes(axes, lines)
    if boxes:
        along = y if horizontal else x
        for box in boxes:
            box["label"] = along.name(box.pop("place"), along.has_chosen_ticks())
            box["outliers"] = budget.take(box["outliers"])
        return {"kind": "box", "horizontal": horizontal, "boxes": boxes}

    def series(artist: Any, places: Any) -> dict[str, object]:
        points = [[x.value(a), y.value(b)] for a, b in budget.take(places).tolist() if _finite(a) and _finite(b)]
        return {"label": _label(artist), "points": points}

    drawn = [series(line, line.get_xydata()) for line in lines if len(line.get_xydata())]
    drawn += [series(dots, dots.get_offsets()) for dots in axes.collections if type(dots) is collections.PathCollection]
    if not drawn:
        return {"kind": "other"}
    joined = any(line.get_linestyle() != "None" and len(line.get_xydata()) for line in lines)
    return {"kind": "line" if joined else "scatter", "series": drawn}


def _read_slice(wedge: Any) -> dict[str, object]:
    return {
        "label": _label(wedge),
        "angle": round(abs(float(wedge.theta2 - wedge.theta1)), 4),
        "radius": float(wedge.r),
    }


def _read_bars(group: Any, along: _Axis, budget: _Budget) -> list[dict[str, object]]:
    horizontal, bars = group.orientation == "horizontal", []
    ticked = along.has_chosen_ticks()
    for bar in budget.take(group.patches):
        place, value = bar.get_center()[int(horizontal)], float(bar.get_width() if horizontal else bar.get_height())
        if _finite(place) and _finite(value):
            bars.append({"label": along.name(float(place), ticked), "group": _label(group), "value": value})
    return bars


def _label(artist: Any) -> str:
    """matplotlib's own names for what has none begin with an underscore."""
    label = str(artist.get_label() or "")
    return "" if label.startswith("_") else label


def _finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
