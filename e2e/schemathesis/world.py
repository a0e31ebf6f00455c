"""The real objects that requests are about, each made at its first use."""

import io
import itertools
import json
import re
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests

PATIENCE_SECONDS = 180
PASSWORD = "a long enough password"
QUOTA = {"sandboxes": 4, "vcpus": 8, "memory_mib": 4096, "storage_mib": 8192, "builds": 2}

Headers = dict[str, str]

# An object is made by a POST of the body to the route. `<kind>` stands for another object, and `<new>` for a new name.
RECIPES: dict[str, tuple[str, Any]] = {
    "tenant": ("/v1/admin/tenants", {"name": "<new>", "quota": QUOTA}),
    "spare_tenant": ("/v1/admin/tenants", {"name": "<new>"}),
    "own_key": ("/v1/admin/tenants/<tenant>/keys", {}),
    "key": ("/v1/keys", {}),
    "admin_key": ("/v1/admin/keys", {}),
    "token": ("/v1/tokens", {}),
    "join_token": ("/v1/admin/join-tokens", {}),
    "invitation": ("/v1/invitations", {"email": "<new>@example.com", "role": "viewer"}),
    "sandbox": ("/v1/sandboxes", {"timeout_seconds": 3600}),
    "code_sandbox": ("/v1/sandboxes", {"template": "code", "timeout_seconds": 3600}),
    "context": ("/v1/sandboxes/<code_sandbox>/code/contexts", {"language": "bash"}),
    "snapshot": ("/v1/sandboxes/<sandbox>/snapshots", {}),
    "process": ("/v1/sandboxes/<sandbox>/processes", {"command": "echo up; cat >/dev/null", "open_stdin": True}),
    "ended_process": ("/v1/sandboxes/<sandbox>/processes", {"command": "exit 3"}),
    "terminal": ("/v1/sandboxes/<sandbox>/terminals", {"argv": ["cat"]}),
    "link": ("/v1/sandboxes/<sandbox>/ports/<port>/links", {}),
    "approval": ("/v1/sandboxes/<sandbox>/approvals", {"host": "<new>.example.com", "reason": "to be tried"}),
    "volume": ("/v1/volumes", {"name": "<new>", "size_mib": 16}),
    "secret": ("/v1/secrets", {"name": "<new>", "value": "not a secret", "hosts": ["api.example.com"]}),
    "profile": ("/v1/profiles", {"name": "<new>", "policy": {}}),
    "shared_profile": ("/v1/admin/profiles", {"name": "<new>", "policy": {}}),
    "pool": ("/v1/admin/pools", {"template": "base", "minimum": 0, "memory_mib": 256}),
    "webhook": ("/v1/webhooks", {"url": "http://<sink>/", "events": ["volume.lost"]}),
    "delivery": ("/v1/webhooks/<webhook>/test", None),
    "upload": ("/v1/uploads", "<archive>"),
    "build": ("/v1/builds?wait=true", {"template": "built", "upload": "<upload>"}),
}

# What is gone, or out of reach, once the other is.
DEPENDANTS = {
    "sandbox": ["snapshot", "process", "ended_process", "terminal", "port", "link", "approval", "grant", "file"],
    "code_sandbox": ["context"],
    "process": ["cursor"],
    "volume": ["volume_file"],
    "webhook": ["delivery"],
    "template": ["version", "tag"],
    "version": ["template"],
    "user": ["email", "sign_in_link", "session", "own_invitation"],
    "invitation": ["invitation_secret"],
    "invitation_secret": ["invitation"],
}


class World:
    """A tenant with a small quota, and what it has."""

    def __init__(self, url: str, admin_key: str, sink: str) -> None:
        self.url = url
        self.sink = sink
        self.http = requests.Session()
        self.http.trust_env = False
        self.admin = bearer(admin_key)
        self._serial = itertools.count()
        self._made: dict[str, Any] = {"sink": sink}
        self._answers: dict[str, Any] = {}
        self._removals: dict[str, str] = {}

    def __getitem__(self, kind: str) -> Any:
        if kind == "new":
            return f"n{next(self._serial)}"
        if kind not in self._made:
            self._made[kind] = self._follow_recipe(kind) if kind in RECIPES else MAKERS[kind](self)
        return self._made[kind]

    def fill(self, value: Any) -> Any:
        """Puts objects in place of each `<kind>`."""
        if isinstance(value, dict):
            return {name: self.fill(field) for name, field in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if not isinstance(value, str):
            return value
        if whole := re.fullmatch(r"<(\w+)>", value):
            return self[whole[1]]
        return re.sub(r"<(\w+)>", lambda part: str(self[part[1]]), value)

    def answer(self, kind: str) -> Any:
        """Returns the answer that made an object."""
        self[kind]
        return self._answers[kind]

    def forget(self, kind: str) -> None:
        """Removes an object, so that the next use makes another."""
        if self._made.pop(kind, None) is None:
            return
        for dependant in DEPENDANTS.get(kind, []):
            self.forget(dependant)
        if route := self._removals.pop(kind, None):
            self.send("DELETE", route)

    def caller(self, route: str) -> Headers:
        return self.admin if route.startswith("/v1/admin/") else bearer(self.answer("own_key")["key"])

    def send(self, method: str, route: str, body: Any = None, headers: Headers | None = None) -> requests.Response:
        route, body = self.fill(route), self.fill(body)
        payload = {"data": body} if isinstance(body, bytes) else {"json": body}
        headers = self.caller(route) if headers is None else headers
        response = self.http.request(method, self.url + route, headers=headers, timeout=PATIENCE_SECONDS, **payload)
        self.http.cookies.clear()
        assert response.status_code != 500, f"{method} {route}: {response.text}"
        return response

    def call(self, method: str, route: str, body: Any = None, headers: Headers | None = None) -> Any:
        """Sends a request that must succeed."""
        response = self.send(method, route, body, headers)
        assert response.ok, f"{method} {route}: {response.text}"
        return response.json() if response.content else None

    def _follow_recipe(self, kind: str) -> str:
        route, body = RECIPES[kind]
        route = self.fill(route)
        made = self._answers[kind] = self.call("POST", route, body)
        assert made.get("state") != "failed", made
        self._removals[kind] = f"{'/v1/snapshots' if kind == 'snapshot' else route.partition('?')[0]}/{made['id']}"
        return str(made["id"])


def bearer(key: str) -> Headers:
    return {"Authorization": f"Bearer {key}"}


def archive(_: World) -> bytes:
    """A build context, whose image is just enough to run a command."""
    files = {"Dockerfile": b"FROM scratch\nCOPY sh /bin/sh\n", "sh": Path("/bin/busybox").read_bytes()}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, contents in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(contents), 0o755
            tar.addfile(entry, io.BytesIO(contents))
    return packed.getvalue()


def owner(world: World) -> str:
    made = world.call("POST", "/v1/admin/users", {"email": "<new>@example.com", "password": PASSWORD})
    world.call("PUT", f"/v1/admin/tenants/<tenant>/members/{made['id']}", {"role": "owner"})
    return str(made["id"])


def user(world: World) -> str:
    world["first_owner"]  # A last owner cannot be removed.
    return owner(world)


def session(world: World) -> Headers:
    response = world.send("POST", "/v1/sign-in", {"email": "<email>", "password": PASSWORD}, {})
    cookie = f"glovebox_session={response.cookies['glovebox_session']}"
    return {"Cookie": cookie, "X-CSRF-Token": response.json()["session"]["csrf_token"]}


def own_invitation(world: World) -> str:
    key = world.call("POST", "/v1/admin/tenants/<spare_tenant>/keys")["key"]
    return str(world.call("POST", "/v1/invitations", {"email": "<email>", "role": "viewer"}, bearer(key))["secret"])


def grant(world: World) -> str:
    asked = world.call("POST", *RECIPES["approval"])["id"]
    world.call("POST", f"/v1/approvals/{asked}/decision", {"decision": "always"}, world["session"])
    return str(asked)


def port(world: World) -> int:
    listen = "import os, socket, time; s = socket.create_server(('', 8000)); os.fork() or time.sleep(3600)"
    ran = world.call("POST", "/v1/sandboxes/<sandbox>/exec", {"command": f'python3 -c "{listen}" >/dev/null 2>&1'})
    assert ran["exit_code"] == 0, ran
    return 8000


def cursor(world: World) -> str:
    route = world.url + world.fill("/v1/sandboxes/<sandbox>/processes/<process>/output")
    with world.http.get(route, headers=world.caller(route), stream=True, timeout=PATIENCE_SECONDS) as stream:
        return str(json.loads(next(stream.iter_lines()))["cursor"])


def file_at(route: str) -> Callable[[World], str]:
    def make(world: World) -> str:
        name = str(world["new"])
        world.call("PUT", f"{route}/files?path={name}", b"some bytes\n" * 20)
        return name

    return make


def template(world: World) -> str:
    build = world.call("POST", "/v1/builds?wait=true", {"template": "<new>", "upload": "<upload>"})
    assert build["state"] == "succeeded", build
    return str(build["template"])


def tag(world: World) -> str:
    world.call("PUT", "/v1/templates/<template>/tags/stable", {"version": "<version>"})
    return "stable"


def running_build(world: World) -> str:
    dockerfile = "FROM base\nRUN sleep 3600"
    return str(world.call("POST", "/v1/builds", {"template": "<new>", "dockerfile": dockerfile})["id"])


MAKERS: dict[str, Callable[[World], Any]] = {
    "archive": archive,
    "cursor": cursor,
    "email": lambda world: world.call("GET", "/v1/admin/users/<user>")["email"],
    "file": file_at("/v1/sandboxes/<sandbox>"),
    "first_owner": owner,
    "grant": grant,
    "host": lambda world: world.call("GET", "/v1/admin/hosts")["items"][0]["id"],
    "invitation_secret": lambda world: world.answer("invitation")["secret"],
    "own_invitation": own_invitation,
    "port": port,
    "running_build": running_build,
    "session": session,
    "sign_in_link": lambda world: world.call("POST", "/v1/admin/users/<user>/sign-in-links")["secret"],
    "tag": tag,
    "template": template,
    "user": user,
    "version": lambda world: 1,
    "volume_file": file_at("/v1/volumes/<volume>"),
}
