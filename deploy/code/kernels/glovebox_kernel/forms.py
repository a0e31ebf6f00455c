"""Forms of a value that are meant for programs, beside Jupyter's own."""

import json
import sys
from typing import Any

TABLE_TYPE = "application/vnd.glovebox.table+json"
CHART_TYPE = "application/vnd.glovebox.chart+json"
MAX_ROWS, MAX_COLUMNS, MAX_ITEMS = 1000, 200, 10_000
MAX_BYTES = 1 << 20


def data_forms(value: object) -> dict[str, object]:
    """Never fails, since the value has its text in any case."""
    pandas, figures = sys.modules.get("pandas"), sys.modules.get("matplotlib.figure")
    try:
        if figures and isinstance(value, figures.Figure):
            from .charts import read_chart

            return {CHART_TYPE: json.loads(json.dumps(read_chart(value), allow_nan=False))}
        if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
            return {TABLE_TYPE: _table(pandas, pandas.DataFrame(value))}
        if isinstance(value, dict | list) and len(value) <= MAX_ITEMS:
            text = json.dumps(value, allow_nan=False, default=_plain)
            return {"application/json": json.loads(text)} if len(text) <= MAX_BYTES else {}
    except Exception:
        return {}
    return {}


def _plain(value: Any) -> object:
    """Turns one of numpy's numbers into Python's."""
    if getattr(value, "shape", None) != ():
        raise TypeError
    return value.item()


def _table(pandas: Any, frame: Any) -> dict[str, object]:
    shown = frame.iloc[:MAX_ROWS, :MAX_COLUMNS]
    own_columns = len(shown.columns)
    if shown.index.name is not None or not shown.index.equals(pandas.RangeIndex(len(shown))):
        shown = shown.reset_index(allow_duplicates=True)
    columns = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in shown.columns]
    rows = json.loads(shown.to_json(orient="values", date_format="iso", double_precision=15, default_handler=str))
    table: dict[str, object] = {"columns": columns, "rows": rows, "total_rows": len(frame)}
    table["index_columns"] = len(columns) - own_columns
    while rows and len(json.dumps(table)) > MAX_BYTES:
        del rows[len(rows) // 2 :]
    return table
