"""Sends a case, reads a bounded part of its answer, and says what is wrong with that."""

import json
import re
from pathlib import Path
from typing import Any

import requests
import schemathesis
from schemathesis.checks import load_all_checks
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from world import PATIENCE_SECONDS, Headers, World

ROOT = Path(__file__).parents[2]
MAX_BYTES = 1 << 20
LINES = "application/x-ndjson"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
CONFORMANCE = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# The errors that the manual lists.
STATUSES = {
    code: int(status)
    for status, codes in re.findall(r"^\| (\d{3}) \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    for code in re.findall(r"`(\w+)`", codes)
}
# These are true answers about a port or a fleet, where any other 5xx is a fault.
HONEST_5XX = {"port_closed", "no_capacity"}

load_all_checks()
schemathesis.deserializer(LINES)(lambda _, response: json.loads(response.content))


def send(world: World, case: schemathesis.Case, caller: Headers) -> tuple[requests.Response, list[bytes]] | None:
    """Returns the answer with its body, or a stream's first lines. None means that HTTP cannot carry the case."""
    if "101" in case.operation.definition.raw["responses"]:
        caller = caller | UPGRADE
    arguments = case.as_transport_kwargs(world.url, caller)
    try:
        response = world.http.request(**arguments, stream=True, allow_redirects=False, timeout=PATIENCE_SECONDS)
    except (requests.exceptions.InvalidHeader, requests.exceptions.InvalidJSONError, UnicodeError):
        return None
    world.http.cookies.clear()
    with response:
        if response.status_code == 101:
            response.raw.close()
            return response, [b""]
        if response.headers.get("Content-Type") == LINES:
            return response, first_lines(response, case)
        if response.headers.get("Content-Type", "").endswith("json"):
            return response, [response.content]
        return response, [response.raw.read(MAX_BYTES)]


def first_lines(response: requests.Response, case: schemathesis.Case) -> list[bytes]:
    """Stops where a stream would wait for something to happen."""
    last = {"ready", "keepalive"} | ({"stdout"} if case.path.endswith("/output") else set())
    lines = []
    for line in response.iter_lines(chunk_size=None):
        lines.append(line)
        if json.loads(line)["type"] in last:
            break
    return lines


def faults(case: schemathesis.Case, response: requests.Response, documents: list[bytes], strict: bool) -> list[str]:
    """With `strict`, input that is outside the spec must also have been refused."""
    status, found = response.status_code, []
    if status == 431:
        return []  # The HTTP server answers this before there is a request.
    if status < 400 and str(status) not in case.operation.definition.raw["responses"]:
        found.append(f"the status {status} is not in the spec")
    for document in documents:
        found += nonconformities(case, response, document, CONFORMANCE + [checks.negative_data_rejection] * strict)
        if status >= 400:
            found += faults_of_problem(json.loads(document), status)
        elif response.headers.get("Content-Type") == LINES and (event := json.loads(document))["type"] == "error":
            found += faults_of_problem(event["error"], event["error"]["status"])
    return found


def would_notice_damage(case: schemathesis.Case, response: requests.Response) -> bool:
    """Shows that the checks are alive: no JSON answer or event is a list."""
    is_json = response.headers.get("Content-Type", "").endswith("json")
    return not is_json or bool(nonconformities(case, response, b"[]", CONFORMANCE))


def nonconformities(case: schemathesis.Case, response: requests.Response, body: bytes, wanted: list[Any]) -> list[str]:
    headers = {name: [value] for name, value in response.headers.items()}
    whole = schemathesis.Response(response.status_code, headers, body, response.request, 0, True, encoding="utf-8")
    try:
        case.validate_response(whole, wanted)
    except FailureGroup as group:
        return [f"{failure.title}: {failure.message}" for failure in group.exceptions]
    return []


def faults_of_problem(problem: dict[str, Any], status: int) -> list[str]:
    if not status == problem["status"] == STATUSES.get(problem["code"]):
        return [f"docs/api.md has no error {status} {problem['code']}"]
    if status >= 500 and problem["code"] not in HONEST_5XX:
        return [f"a server error: {problem['code']}"]
    return []
