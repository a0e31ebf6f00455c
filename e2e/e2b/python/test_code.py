import base64
import time
from collections.abc import Iterator
from typing import Any

import pytest
from e2b import NotFoundException, SandboxException, TimeoutException
from e2b import Sandbox as PlainSandbox
from e2b_code_interpreter import AsyncSandbox, Context, OutputMessage, Sandbox

import daemon


@pytest.fixture(scope="module")
def code() -> Iterator[Sandbox]:
    with Sandbox.create(timeout=3600, envs={"LASTING": "sandbox's"}) as shared:
        yield shared


def chart_of(code: Sandbox, drawing: str) -> Any:
    execution = code.run_code(f"import matplotlib.pyplot as plt, numpy as np, pandas as pd\n{drawing}\nplt.show()")
    assert (execution.error, execution.logs.stderr) == (None, [])
    [result] = execution.results
    assert base64.b64decode(result.png or "").startswith(b"\x89PNG")
    assert not result.extra
    return result.chart


def test_state_output_and_errors(code: Sandbox) -> None:
    first = code.run_code("x = 'é😀'")
    messages: list[OutputMessage] = []
    second = code.run_code("import sys; print(x, 1); print('b', file=sys.stderr); x", on_stdout=messages.append)
    assert (second.text, second.logs.stderr, second.execution_count) == (
        "é😀",
        ["b\n"],
        (first.execution_count or 0) + 1,
    )
    assert "".join(message.line for message in messages) == "é😀 1\n"
    assert abs(messages[0].timestamp - time.time_ns()) < 3600e9
    assert code.run_code("''").text == ""
    error = code.run_code("1 / 0").error
    assert error
    assert (error.name, error.value) == ("ZeroDivisionError", "division by zero")
    assert "1 / 0" in error.traceback
    assert "passed the limit" in code.run_code("print('x' * 2_000_000)").logs.stderr[0]


def test_variables_last_for_one_cell(code: Sandbox) -> None:
    show = "import os; ' '.join(os.getenv(name, '-') for name in ('LASTING', 'ONCE', 'E2B_SANDBOX_ID'))"
    assert code.run_code(show, envs={"LASTING": "a", "ONCE": "b"}).text == f"a b {code.sandbox_id}"
    assert code.run_code(show).text == f"sandbox's - {code.sandbox_id}"


def test_a_timeout_interrupts_and_keeps_the_state(code: Sandbox) -> None:
    code.run_code("import time; kept = 1")
    with pytest.raises(TimeoutException):
        code.run_code("time.sleep(1000)", timeout=1)
    assert code.run_code("kept").text == "1"


def test_languages(code: Sandbox) -> None:
    assert code.run_code("echo $ONCE", language="bash", envs={"ONCE": "b"}).logs.stdout == ["b\n"]
    assert code.run_code("const n: number = await Promise.resolve(6); n * 7", language="ts").text == "42"
    with pytest.raises(SandboxException, match='"java" is not supported; give one of python'):
        code.run_code("1", language="java")


def test_contexts(code: Sandbox) -> None:
    context = code.create_code_context(language="bash", cwd="/tmp")
    assert (context.language, context.cwd) == ("bash", "/tmp")
    assert {(context.id, "/tmp"), ("python", "/home/user"), ("javascript", "/home/user")} <= {
        (each.id, each.cwd) for each in code.list_code_contexts()
    }
    assert code.run_code("own=1; pwd", context=context).logs.stdout == ["/tmp\n"]
    code.restart_code_context(context)
    assert code.run_code("echo ${own:-gone}", context=context).logs.stdout == ["gone\n"]
    code.remove_code_context(context)
    for gone in (context, Context("made-up", "python", "/")):
        for call in (
            code.restart_code_context,
            code.remove_code_context,
            lambda each: code.run_code("1", context=each),
        ):
            with pytest.raises(NotFoundException):
                call(gone)


def test_the_traffic_token_runs_no_code(code: Sandbox) -> None:
    headers = {
        "E2b-Sandbox-Port": "49999",
        "X-Access-Token": "",
        "E2B-Traffic-Access-Token": code.traffic_access_token or "",
    }
    assert daemon.call(code, "POST", "/execute", headers, json={"code": "1"}).status_code == 401
    assert daemon.call(code, "GET", "/contexts", headers | {"E2B-Traffic-Access-Token": ""}).status_code == 401


def test_a_sandbox_with_no_interpreter_says_so(sandbox: PlainSandbox) -> None:
    with pytest.raises(SandboxException, match="no python code interpreter"):
        Sandbox.connect(sandbox.sandbox_id).run_code("1")


def test_rich_results(code: Sandbox) -> None:
    frame, long, mapping, own = code.run_code("""import pandas as pd
display(pd.DataFrame({"z": [1, 2], "a": ["x", None]}, index=["p", "q"]), pd.DataFrame({"n": range(1500)}), {"k": [1]})
class Own:
    def _repr_mimebundle_(self, **_): return {"text/latex": "$x$", "application/x-own": 1}
Own()""").results
    assert list((frame.data or {}).items()) == [("z", [1, 2]), ("a", ["x", None])]
    assert "<table" in (frame.html or "")
    assert not frame.is_main_result
    assert (len((long.data or {})["n"]), long.extra) == (1000, {"data_total_rows": 1500})
    assert mapping.json == {"k": [1]}
    assert (own.latex, own.extra, own.is_main_result) == ("$x$", {"application/x-own": 1}, True)


def test_line_charts(code: Sandbox) -> None:
    chart = chart_of(
        code,
        "plt.plot([1, 2, 3], [10, np.nan, 1000], label='up'); plt.plot([1, 2], [5, 6]); plt.axhline(7)\n"
        "plt.yscale('log'); plt.title('Growth'); plt.xlabel('Time (s)'); plt.ylabel('Mass [kg]')",
    )
    assert (chart.type, chart.title, chart.x_label, chart.x_unit, chart.y_unit) == (
        "line",
        "Growth",
        "Time (s)",
        "s",
        "kg",
    )
    assert [(each.label, each.points) for each in chart.elements] == [
        ("up", [(1, 10), (3, 1000)]),
        ("Line 1", [(1, 5), (2, 6)]),
    ]
    assert (chart.x_scale, chart.y_scale, len(chart.x_ticks)) == ("linear", "log", len(chart.x_tick_labels))
    assert all(isinstance(tick, float) for tick in chart.x_ticks)

    days = "pd.date_range('2024-01-01', periods=3)"
    for drawing in (f"plt.plot({days}, [1, 2, 3])", f"pd.Series([1, 2, 3], {days}).plot()"):
        dated = chart_of(code, drawing)
        assert (dated.x_scale, dated.elements[0].points[1], dated.x_label) == (
            "datetime",
            ("2024-01-02T00:00:00", 2),
            None,
        )
        assert all(isinstance(tick, str) for tick in dated.x_ticks)


def test_several_axes_of_every_kind(code: Sandbox) -> None:
    chart = chart_of(
        code,
        """figure, axes = plt.subplots(3, 3); figure.suptitle('All'); axes = axes.flat
figure.colorbar(axes[0].scatter(['a', 'b'], [3, 4], c=[1, 2], label='dots'))
axes[1].bar(['a', 'b'], [1, -2], label='first'); axes[1].set_title('Bars')
pd.DataFrame({'x': [1, 2], 'y': [3, 4]}, ['p', 'q']).plot.barh(ax=axes[2], ylabel='Name')
axes[3].pie([1, 3], labels=['few', 'many'])
values = [1, 2, 3, 4, 5, 6, 7, 8, 100]
axes[4].boxplot([values, [5, 5, 5]], tick_labels=['wide', 'flat'], showmeans=True)
axes[5].boxplot([values], tick_labels=['wide'], patch_artist=True, notch=True, orientation='horizontal')
axes[6].imshow([[1]])
axes[7].plot([0, 1, 1, 0, 0], [0, 0, 1, 1, 0])
axes[8].plot([1], [2], 'o')""",
    )
    assert (chart.type, chart.title) == ("superchart", "All")
    assert [each.type for each in chart.elements] == [
        *("scatter", "bar", "bar", "pie", "box_and_whisker", "box_and_whisker", "unknown", "line", "scatter")
    ]
    dots, bars, flat, pie, boxes, notched = chart.elements[:6]
    assert (dots.x_scale, dots.elements[0].label, dots.elements[0].points) == (
        "categorical",
        "dots",
        [("a", 3), ("b", 4)],
    )
    assert (bars.title, [(bar.label, bar.group, bar.value) for bar in bars.elements]) == (
        "Bars",
        [("a", "first", 1), ("b", "first", -2)],
    )
    assert (flat.x_label, [f"{bar.label}{bar.group}{bar.value}" for bar in flat.elements]) == (
        "Name",
        ["px1.0", "qx2.0", "py3.0", "qy4.0"],
    )
    assert [(piece.label, piece.angle, piece.radius) for piece in pie.elements] == [("few", 90, 1), ("many", 270, 1)]
    wide = ["wide", 1, 3, 5, 7, 8, [100]]
    assert [list(vars(box).values()) for box in boxes.elements + notched.elements] == [
        wide,
        ["flat", 5, 5, 5, 5, 5, []],
        wide,
    ]


def test_a_chart_is_cut_short_and_says_so(code: Sandbox) -> None:
    result = code.run_code("import matplotlib.pyplot as plt; plt.plot(range(30_000)); plt.show()").results[0]
    assert result.chart
    assert (len(result.chart.elements[0].points), result.extra) == (20_000, {"chart_truncated": True})


@pytest.mark.anyio
async def test_async_output_streams_and_a_pause_or_a_kill_ends_the_cell() -> None:
    endless = "import time; kept = 1; print('begun'); time.sleep(1000)"
    async with await AsyncSandbox.create() as own:
        with pytest.raises(TimeoutException):
            await own.run_code(endless, on_stdout=lambda _: own.pause())
        await own.connect()
        assert (await own.run_code("kept")).text == "1"
        with pytest.raises(TimeoutException, match="killed"):
            await own.run_code(endless, on_stdout=lambda _: own.kill())
