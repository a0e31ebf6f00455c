"""Requests that the server keeps waiting."""

import base64
import json
from types import SimpleNamespace

import pytest

from glovebox import Sandbox, errors
from scripted import refuse, reply, scripted

PROCESS, PAUSED = reply(json={"id": "p"}), refuse(409, "sandbox_paused")


def test_a_cells_stream_allows_for_its_approval():
    client, requests = scripted(reply(text='{"type": "end"}\n'))
    list(Sandbox(client, "s").stream_code("1", approval_wait_seconds=3600))
    assert requests[0].extensions["timeout"]["read"] > 3600


def test_a_wait_outlasts_a_pause_and_wakes_nothing(waits):
    states = [reply(json={"state": state}) for state in ("paused", "running")]
    client, requests = scripted(PROCESS, PAUSED, *states, reply(json={"exit": {"exit_code": 3}}))
    assert Sandbox(client, "s").process("p").wait().exit_code == 3
    assert [request.method for request in requests[1:]] == ["POST", "GET", "GET", "POST"]


def test_a_wait_times_out_during_a_pause(waits):
    client, _ = scripted(PROCESS, PAUSED, reply(json={"state": "paused"}))
    with pytest.raises(errors.WaitTimedOut):
        Sandbox(client, "s").process("p").wait(0)


@pytest.mark.parametrize(
    ("seconds", "kibibytes"), [(0, [64, 4, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1024]), (60, [64, 4, 4, 4, 4])]
)
def test_input_goes_in_pieces_that_suit_its_reader(monkeypatch, seconds, kibibytes):
    client, requests = scripted(PROCESS, reply(204))
    monkeypatch.setattr("glovebox._sync.process.time", SimpleNamespace(monotonic=lambda: seconds * len(requests)))
    pieces = [bytes([n]) * (size << 10) for n, size in enumerate(kibibytes)]
    Sandbox(client, "s").process("p").write(b"".join(pieces))
    assert [base64.b64decode(json.loads(request.content)["data"]) for request in requests[1:]] == pieces
