import inspect
import typing
from datetime import datetime, timedelta, timezone

import pytest

from glovebox import Client, api, errors, models
from glovebox._model import read_time
from proxy import problem, rewrite
from support import text


def test_every_operation_of_the_server_has_a_function(client):
    served = {
        (method.upper(), path)
        for path, operations in client.call(api.get_spec())["paths"].items()
        for method in operations.keys() - {"parameters"}
    }
    made = set()
    for function in vars(api).values():
        if inspect.isfunction(function) and function.__module__ == api.__name__:
            route = function(**dict.fromkeys(inspect.signature(function).parameters, "x"))
            assert "{" not in route.path
            assert typing.get_type_hints(function)["return"]
            made.add((route.method, route.template))
    assert len(served) > 100
    assert made == served


def test_the_generator_stops_at_what_it_would_skip():
    import generate

    answer = {"200": {"description": "", "content": {"image/x-unknown": {"schema": {"type": "string"}}}}}
    document = {
        "openapi": "3.0.3",
        "info": {"title": "", "version": ""},
        "paths": {"/a": {"get": {"responses": answer}}},
    }
    with pytest.raises(SystemExit, match=r"GET /a.*image/x-unknown"):
        generate.parse(document)


def test_any_route_can_be_called_listed_followed_and_downloaded(client, sandbox):
    assert client.call(api.get_me()).actor.startswith("key:")
    for _ in range(3):
        sandbox.run("true")
    since = datetime.now(timezone.utc) - timedelta(hours=1)
    events = client.events(api.follow_audit_events(sandbox=sandbox.id, action="sandbox.update"))
    assert next(events).type == "ready"
    sandbox.update(labels={"a": "b"})
    assert next(events).event.action == "sandbox.update"
    events.close()
    listed = client.items(api.list_audit_events(sandbox=sandbox.id, action="command.exec", since=since, limit=1))
    assert len({event.id for event in listed}) == 3
    exported = b"".join(client.chunks(api.export_audit_events(sandbox=sandbox.id, format="csv")))
    assert exported.count(b"command.exec") == 3


def test_lists_fetch_a_page_only_when_it_is_needed(proxy, proxied, shared, name):
    shared.run(f"mkdir {name} && cd {name} && touch a b c d e", check=True)
    entries = proxied.items(api.list_files(shared.id, path=name, limit=2))
    assert next(entries).name == "a"
    assert len(proxy.requests) == 1
    assert [entry.name for entry in entries] == ["b", "c", "d", "e"]
    assert len(proxy.requests) == 3


def test_what_a_newer_server_adds_is_no_error(proxy, remote):
    def newer(sandbox):
        del sandbox["reason"]
        return sandbox | {"state": "migrating", "gpus": 2, "capabilities": ["gpu"], "network": {"udp": True}}

    proxy.plan(remote.id, rewrite(newer))
    info = remote.refresh()
    assert (info.state, info.capabilities, info.to_dict()["gpus"]) == ("migrating", ["gpu"], 2)
    assert info.network.to_dict() == {"udp": True}

    process = remote.start("echo out")
    process.wait()
    proxy.plan("/output", rewrite(lambda event: event | {"type": "new"} if event["type"] == "stdout" else event))
    steps = list(process.output())
    assert ([step.type for step in steps], text(steps)) == (["new", "exit"], "")

    proxy.plan(remote.id, problem(409, "migrating"))
    with pytest.raises(errors.Conflict) as raised:
        remote.refresh()
    assert raised.value.code == "migrating"


@pytest.mark.parametrize(
    ("written", "microsecond"),
    [("2030-01-02T03:04:05Z", 0), ("2030-01-02T03:04:05.5Z", 500000), ("2030-01-02T04:04:05.123456789+01:00", 123456)],
)
def test_times(written, microsecond):
    assert read_time(written) == datetime(2030, 1, 2, 3, 4, 5, microsecond, timezone.utc)


def test_a_name_cannot_lead_to_another_route():
    assert api.get_template("a/b?c#d").target == "/v1/templates/a%2Fb%3Fc%23d"
    with Client() as client, pytest.raises(ValueError, match="is no tag"):
        client.call(api.untag_template("base", ".."))


def test_a_model_reads_both_forms_of_a_rule():
    network = models.Network({"allow": ["a.example.com", {"host": "b.example.com", "methods": ["GET"]}]})
    assert (network.allow[0], network.allow[1].methods, network.deny) == ("a.example.com", ["GET"], None)
