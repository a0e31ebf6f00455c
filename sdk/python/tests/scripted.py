"""A server without a network, for tests that need no stack."""

import httpx

from glovebox import Client


def scripted(*answers):
    """Returns a client that gets the answers in order, and then the last again, and the list of its requests."""
    requests = []

    def serve(request):
        requests.append(request)
        return answers[min(len(requests), len(answers)) - 1]()

    http = httpx.Client(transport=httpx.MockTransport(serve))
    return Client(url="https://glovebox.example.com", api_key="key", http=http), requests


def reply(status=200, **options):
    return lambda: httpx.Response(status, **options)


def refuse(status, code):
    return reply(status, json={"status": status, "code": code, "detail": "no", "trace_id": ""})


def broken_after(data):
    def body():
        yield data
        raise httpx.ReadError("cut")

    return lambda: httpx.Response(200, content=body())
