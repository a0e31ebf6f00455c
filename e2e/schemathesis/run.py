"""Tries each operation: first with a request that must succeed, and then with those that Schemathesis generates."""

import argparse
import collections
import contextlib
import json
import os
import random
import re
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest import SkipTest

import hypothesis
import schemathesis
import yaml
from schemathesis import Case, GenerationMode
from schemathesis.core import NOT_SET
from schemathesis.core.parameters import ParameterLocation

import answers
from pins import pin
from plans import CODE, LAST, PLANS, Plan
from world import Headers, World

# Generated ids name nothing, so these fields of a valid request get real ones.
REFERENCES = ("sandbox", "snapshot", "tenant", "upload")
# Of a path's parameters, these mean something whatever their value.
FREE_PARAMETERS = ("port", "tag", "version")
# Of each group, a request takes only one.
ALTERNATIVES = ({"command", "argv", "host", "secret"}, {"image", "upload", "snapshot"})


class Trial:
    """The requests of one operation."""

    def __init__(self, world: World, operation: schemathesis.APIOperation, options: argparse.Namespace) -> None:
        self.world, self.operation, self.options = world, operation, options
        self.id = operation.definition.raw["operationId"]
        self.plan = PLANS.get(self.id, Plan())
        if self.plan.path == CODE and not options.deep:
            self.plan = Plan(self.plan.body, path={"context": "new"}, refused="the code template is slow to unpack")
        self.random = random.Random(f"{options.seed} {self.id}")
        self.statuses: collections.Counter[int] = collections.Counter()
        self.faults: dict[str, str] = {}
        self.last_exchange = ""

    def run(self, edges: schemathesis.APIOperation) -> None:
        plain = self.operation.Case(path_parameters=self.real_path(), query=self.world.fill(self.plan.query))
        if self.plan.body is not None:
            plain.body, plain.media_type = self.world.fill(self.plan.body), self.operation.body[0].media_type
        if not self.attempt(plain, strict=False) and not self.plan.refused:
            self.faults["its request in plans.py does not succeed"] = self.last_exchange
        for case in self.generate(edges):
            self.prepare(case)
            self.attempt(case, strict=self.must_be_refused(case))
        self.world.forget(self.plan.spends)
        self.world.forget(self.plan.spoils)

    def generate(self, edges: schemathesis.APIOperation) -> Iterator[Case]:
        described = self.operation
        if described.body or len(described.query) or len(described.headers):
            yield from self.draw(described.as_strategy(GenerationMode.POSITIVE))
            path = dict.fromkeys((parameter.name for parameter in described.path_parameters), "1")
            yield from self.draw(described.as_strategy(GenerationMode.NEGATIVE, path_parameters=path))
        elif len(described.path_parameters):
            yield from self.draw(described.as_strategy(GenerationMode.NEGATIVE))
        if self.options.deep:
            schema = edges.schema
            cases = schema.iter_coverage_cases(
                edges, generation_modes=list(GenerationMode), generation_config=schema.config.generation
            )
            yield from (case for case in cases if case.method.upper() == edges.method.upper())

    def draw(self, strategy: hypothesis.strategies.SearchStrategy[Case]) -> list[Case]:
        cases: list[Case] = []

        def keep(case: Case) -> None:
            cases.append(case)

        settings = hypothesis.settings(
            max_examples=self.options.examples + 1,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
            database=None,
            deadline=None,
        )
        with contextlib.suppress(SkipTest):  # Nothing that the operation takes can be invalid.
            hypothesis.seed(self.random.getrandbits(32))(settings(hypothesis.given(strategy)(keep)))()
        return cases[1:] or cases  # The first is the simplest, whatever the seed.

    def real_path(self) -> dict[str, Any]:
        names = re.findall(r"{(\w+)}", self.operation.path)
        return {name: self.world[self.plan.path.get(name, name)] for name in names}

    def prepare(self, case: Case) -> None:
        """Gives a case real objects. Most valid ones are blended with the plan's request, to get further."""
        invalid = {where for where, part in case.meta.components.items() if part.mode.is_negative}
        blend = case.meta.generation.mode.is_positive and self.random.random() < 0.75
        if ParameterLocation.PATH not in invalid:
            free = {} if blend or invalid else case.path_parameters
            case.path_parameters = self.real_path() | {name: free[name] for name in FREE_PARAMETERS if name in free}
        if ParameterLocation.HEADER not in invalid and (key := case.headers.get("Idempotency-Key")):
            case.headers["Idempotency-Key"] = (self.world["new"] + key)[:255]  # The same one would be a mismatch.
        if blend:
            case.query = self.blend(self.plan.query, case.query or {})
            if isinstance(case.body, dict):
                case.body = self.blend(self.plan.body or {}, case.body)
            elif self.plan.body is not None:
                case.body, case.media_type = self.world.fill(self.plan.body), self.operation.body[0].media_type
        for fields in (case.query, case.body):
            pin(fields, self.id, self.world.sink)

    def blend(self, planned: dict[str, Any], generated: dict[str, Any]) -> dict[str, Any]:
        taken = {name: value for name, value in generated.items() if self.random.random() < 0.5}
        taken |= {name: self.world[name] for name in REFERENCES if name in taken}
        displaced = {name for group in ALTERNATIVES if group & set(taken) for name in group}
        return dict(self.world.fill({name: value for name, value in planned.items() if name not in displaced})) | taken

    def must_be_refused(self, case: Case) -> bool:
        """The spec's description lets a body be empty, and have any Content-Type."""
        no_body = bool(self.operation.body) and case.body is NOT_SET
        raw = case.media_type == "application/octet-stream"
        return not (no_body or raw or "Content-Type" in case.headers)

    def caller(self) -> Headers:
        scope = self.operation.definition.raw.get("x-scope")
        if scope == "session" or self.plan.in_session:
            return dict(self.world["session"])
        return self.world.caller(self.operation.path) if scope else {}

    def attempt(self, case: Case, strict: bool) -> bool:
        """Notes the faults of a case's answer, and returns whether it succeeded."""
        exchange = answers.send(self.world, case, self.caller())
        if exchange is None:
            return False
        response, documents = exchange
        self.statuses[response.status_code] += 1
        request = response.request
        self.last_exchange = f"{request.method} {request.path_url:.600} {case.headers!r:.200} {request.body!r:.1000}"
        self.last_exchange += f"\n    {response.status_code} {documents[-1:]!r:.600}"
        for fault in answers.faults(case, response, documents, strict):
            self.faults.setdefault(fault[:300], self.last_exchange)
        if response.status_code >= 400:
            return False
        if self.statuses.total() == 1 and not answers.would_notice_damage(case, response):
            self.faults["a wrong body would go unnoticed"] = self.last_exchange
        if self.plan.undo:
            method, route = self.plan.undo
            made = json.loads(documents[0])
            for item in made.get("items", [made]):
                self.world.send(method, route.format(id=item.get("id"), route=request.path_url))
        if self.random.random() < 0.75:  # Otherwise the next request meets what this one left.
            self.world.forget(self.plan.spends)
        return True


def load(short_texts: bool) -> dict[str, schemathesis.APIOperation]:
    """Long bounds on texts make random ones slow to generate, and no random one comes near them."""
    text = (answers.ROOT / "openapi/openapi.yaml").read_text()
    if short_texts:
        text = re.sub(r"maxLength: \d{4,}", "minItems: 0", text)
    document = yaml.load(text, yaml.CSafeLoader)
    del document["security"], document["components"]["securitySchemes"]  # Each request gets a real credential.
    operations = (result.ok() for result in schemathesis.openapi.from_dict(document).get_all_operations())
    return {operation.definition.raw["operationId"]: operation for operation in operations}


def main() -> int:
    parser = argparse.ArgumentParser()
    for name in ("--url", "--sink", "--only"):
        parser.add_argument(name, required=True)
    for name in ("--seed", "--examples"):
        parser.add_argument(name, type=int, required=True)
    parser.add_argument("--deep", action="store_true")
    options = parser.parse_args()

    world = World(options.url, os.environ["GLOVEBOX_ADMIN_KEY"], options.sink)
    operations = load(short_texts=True)
    edges = load(short_texts=False) if options.deep else operations
    assert set(PLANS) <= set(operations), set(PLANS) - set(operations)
    order = [name for name in operations if name not in LAST] + LAST
    failed, total = False, collections.Counter[int]()
    for name in filter(re.compile(options.only).search, order):
        if name in LAST:
            world.forget("sandbox")
        trial, start = Trial(world, operations[name], options), time.monotonic()
        try:
            trial.run(edges[name])
        except Exception as error:
            trial.faults["it could not be tried"] = f"{error!r:.1000}"
        print(f"{name} {dict(sorted(trial.statuses.items()))} {time.monotonic() - start:.1f} s", flush=True)
        for fault, exchange in trial.faults.items():
            print(f"  FAULT: {fault}\n    {exchange}", flush=True)
        failed |= bool(trial.faults)
        total += trial.statuses
    print(f"{total.total()} requests: {dict(sorted(total.items()))}")
    return int(failed or not total)


if __name__ == "__main__":
    sys.exit(main())
