import pytest

from glovebox import Sandbox
from proxy import cut_after, cut_in_second_event, drop
from scripted import reply, scripted


@pytest.fixture(scope="module")
def notebook(client):
    with Sandbox.create(client=client, template="code") as sandbox:
        yield sandbox


def test_cells_keep_their_state_and_give_rich_results(notebook):
    assert notebook.run_code("import pandas as pd; frame = pd.DataFrame({'n': [1, 2]}); print('set')").stdout == "set\n"
    (result,) = notebook.run_code("frame * 2").results
    assert (result.main, result.table.columns, result.table.rows) == (True, ["n"], [[2], [4]])
    assert "<table" in result.html
    assert notebook.run_code("1 / 0").error.name == "ZeroDivisionError"
    assert notebook.run_code("echo $A", language="bash", env={"A": "b"}).stdout == "b\n"


def test_a_cell_runs_once_however_its_answer_breaks(proxy, proxied, notebook, waits):
    remote = Sandbox(proxied, notebook.id)
    proxy.plan("/code", drop)
    remote.run_code("import time; runs = globals().get('runs', 0) + 1")

    proxy.plan("/code/stream", cut_after(50), *[cut_in_second_event] * 50)
    events = list(
        remote.stream_code("runs += 1\nfor n in range(12): print(n, 'é', flush=True); time.sleep(0.01)\nruns")
    )
    assert "".join(event.data or "" for event in events) == "".join(f"{n} é\n" for n in range(12))
    assert [event.result.text for event in events if event.result] == ["2"]
    assert events[-1].outcome.error is None
    assert len(proxy.seen("/code/stream")) > 2


def test_a_cells_stream_does_not_undo_a_pause(waits):
    answers = [
        '{"type": "queued", "cursor": "1"}\n{"type": "error", "error": {"code": "interrupted", "status": 409}}\n',
        '{"state": "paused"}',
        '{"state": "running"}',
        '{"type": "end", "cursor": "2"}\n',
    ]
    client, requests = scripted(*(reply(text=answer) for answer in answers))
    assert [event.type for event in Sandbox(client, "s").stream_code("1")] == ["queued", "end"]
    assert [request.method for request in requests] == ["POST", "GET", "GET", "POST"]


def test_contexts(notebook):
    events = notebook.stream_code("import time; kept = 1; print('up', flush=True); time.sleep(600)")
    while next(events).type != "stdout":
        pass
    notebook.contexts.interrupt()
    assert list(events)[-1].outcome.interrupted
    assert notebook.run_code("kept").results[0].text == "1"

    context = notebook.contexts.create(language="bash", cwd="/tmp")
    assert notebook.run_code("kept=1; pwd", context=context.id).stdout == "/tmp\n"
    notebook.contexts.restart(context.id)
    assert notebook.run_code("echo $kept", context=context.id).stdout == "\n"
    assert context.id in [found.id for found in notebook.contexts.list()]
    notebook.contexts.delete(context.id)
    assert context.id not in [found.id for found in notebook.contexts.list()]
