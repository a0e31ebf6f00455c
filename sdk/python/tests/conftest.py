"""The tests need a stack, which TestPythonSDK in e2e/ gives them."""

import os
import secrets

import pytest

from glovebox import Client, Sandbox, api
from proxy import Proxy


@pytest.fixture(scope="session")
def client():
    with Client() as client:
        yield client


@pytest.fixture(scope="session")
def shared(client):
    """A sandbox for tests that leave its state and policy alone."""
    with Sandbox.create(client=client) as sandbox:
        yield sandbox


@pytest.fixture
def sandbox(client):
    with Sandbox.create(client=client) as sandbox:
        yield sandbox


@pytest.fixture
def name():
    return "t" + secrets.token_hex(6)


@pytest.fixture
def proxy(client):
    with Proxy(client.url) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy):
    with Client(url=proxy.url) as client:
        yield client


@pytest.fixture
def remote(proxied, shared):
    """The shared sandbox, as seen through the proxy."""
    return Sandbox(proxied, shared.id)


@pytest.fixture
def waits(monkeypatch):
    """Notes the waits between tries, in place of waiting."""
    asked = []
    monkeypatch.setattr("glovebox._sync.runtime.sleep", asked.append)
    return asked


@pytest.fixture
def new_tenant(name):
    """Returns a function that makes a tenant with a quota, and returns its key."""
    with Client(api_key=os.environ["GLOVEBOX_ADMIN_KEY"]) as admin:

        def make(**quota):
            tenant = admin.call(api.create_tenant({"name": name, "quota": quota}))
            return admin.call(api.create_tenant_key(tenant.id, {"name": "test"}))

        yield make
