import os
import pickle
import socket
import subprocess
import sys
import traceback

import httpx
import pytest
from opentelemetry.sdk.trace import TracerProvider

from glovebox import Client, GloveboxError, Sandbox, api, errors
from proxy import Answer
from support import ROOT


def test_the_import_loads_nothing_heavy():
    program = "import sys, glovebox; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT / "sdk/python/src", text=True).split()
    assert "glovebox.api" in loaded
    assert not {"httpx", "asyncio", "tarfile", "opentelemetry", "typing_extensions"} & set(loaded)


def test_settings_as_an_editor_saves_them(monkeypatch, shared):
    monkeypatch.setenv("GLOVEBOX_URL", f"\ufeff{os.environ['GLOVEBOX_URL']}/\r\n")
    monkeypatch.setenv("GLOVEBOX_API_KEY", f"{os.environ['GLOVEBOX_API_KEY']}\r\n")
    assert Sandbox.get(shared.id).info.state == "running"


@pytest.mark.parametrize("variable", ["GLOVEBOX_URL", "GLOVEBOX_API_KEY"])
def test_a_missing_setting_is_named(monkeypatch, variable):
    monkeypatch.delenv(variable)
    with pytest.raises(errors.ConfigurationError, match=f"set {variable}"):
        Sandbox.create()


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key": ""},
        {"api_key": "gb_hidden\nmore"},
        {"api_key": "gb_hiddené"},
        {"url": "gb_hidden"},
        {"url": "http://user:gb_hidden@127.0.0.1"},
        {"url": "http://127.0.0.1:gb_hidden"},
        {"url": "http://127.0.0.1/?gb_hidden"},
    ],
)
def test_a_bad_setting_is_refused_and_not_quoted(settings):
    with pytest.raises(errors.ConfigurationError) as raised:
        Client(**settings)
    assert "gb_hidden" not in "".join(traceback.format_exception(raised.value))


def test_no_repr_or_error_shows_a_credential(client, shared, proxy, proxied, new_tenant, waits):
    key = os.environ["GLOVEBOX_API_KEY"]
    token, link, made = client.tokens.create(), shared.ports.link(8000), new_tenant()
    route = api.create_secret({"name": "A", "value": "the value", "hosts": []})
    shown = [repr(thing) for thing in (client, vars(client._transport), vars(shared), token, link, made, route)]

    proxy.plan("/me", Answer(400, f"<html>Bad request, with Authorization: Bearer {key}</html>"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Client(url=f"http://127.0.0.1:{closed.getsockname()[1]}") as lost, Client(api_key=key + "0") as wrong:
            for failing, kind in (
                (proxied, errors.APIError),
                (lost, errors.Unreachable),
                (wrong, errors.Unauthenticated),
            ):
                with pytest.raises(kind) as raised:
                    failing.call(api.get_me())
                shown += [repr(raised.value), *traceback.format_exception(raised.value)]

    assert token.id in repr(token)
    for credential in (key, token.token, link.secret, made.key, "the value"):
        assert credential not in "".join(shown)


def test_errors_are_typed(client, shared):
    with pytest.raises(errors.NotFound) as raised:
        Sandbox.get("nosuchsandbox")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.status, error.code, len(error.trace_id)) == (errors.NotFound, 404, "not_found", 32)
    assert error.detail in str(error)

    with pytest.raises(errors.FileNotFound):
        shared.files.read("missing")
    with pytest.raises(errors.PermissionDenied):
        shared.files.write("/etc/passwd", "")
    with pytest.raises(errors.ProcessNotFound):
        shared.process("missing")
    with pytest.raises(errors.InvalidRequest, match="denny"):
        Sandbox.create(network={"denny": ["*"]})


def test_a_quota_is_named_and_not_tried_again(proxy, new_tenant):
    with (
        Client(url=proxy.url, api_key=new_tenant(vcpus=1).key) as client,
        pytest.raises(errors.QuotaExceeded) as raised,
    ):
        Sandbox.create(client=client, vcpus=2)
    assert (raised.value.quota.name, raised.value.quota.limit, len(proxy.requests)) == ("vcpus", 1, 1)


def test_another_servers_answer_is_not_taken_for_gloveboxs(proxy, remote):
    proxy.plan("/stat", Answer(404, "Not Found"), Answer(200, "<html>"), Answer(302, headers="Location: /\r\n"))
    for message in ("404", "address of Glovebox", "302"):
        with pytest.raises(GloveboxError, match=message) as raised:
            remote.files.exists("a")
        assert not isinstance(raised.value, errors.NotFound)


def test_trace_context_is_passed_on(monkeypatch, client):
    def trace_id():
        with pytest.raises(errors.NotFound) as raised:
            client.snapshots.get("missing")
        return raised.value.trace_id

    monkeypatch.setenv("TRACEPARENT", f"00-{'ab' * 16}-{'cd' * 8}-01")
    with TracerProvider().get_tracer("test").start_as_current_span("step") as span:
        assert trace_id() == f"{span.get_span_context().trace_id:032x}"
    assert trace_id() == "ab" * 16


def test_a_callers_own_httpx_client_is_used_and_left_open():
    seen = []
    with httpx.Client(event_hooks={"request": [seen.append]}) as http:
        with Client(http=http) as client:
            client.call(api.get_health())
        assert (len(seen), http.is_closed) == (1, False)
