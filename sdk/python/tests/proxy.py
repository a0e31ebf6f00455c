"""A proxy on loopback between the SDK and the gateway, which spoils the answers that a test tells it to."""

import http.client
import json
import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from support import eventually


@dataclass
class Request:
    method: str
    target: str
    headers: http.client.HTTPMessage


def forward(upstream, client):
    while chunk := upstream.recv(1 << 16):
        client.sendall(chunk)


def drop(upstream, _client):
    """Lets the gateway finish its answer, and passes none of it on."""
    while upstream.recv(1 << 16):
        pass


def drop_when(condition):
    """Breaks both connections in the middle of the work."""
    return lambda _upstream, _client: eventually(condition)


def cut_after(limit):
    """Breaks the connection after so many bytes of the answer."""

    def fault(upstream, client):
        left = limit
        while left and (chunk := upstream.recv(min(left, 1 << 16))):
            client.sendall(chunk)
            left -= len(chunk)

    return fault


def cut_in_second_event(upstream, client):
    """Breaks a stream of JSON lines after one whole event, whatever the sizes of the events."""
    with http.client.HTTPResponse(upstream) as response:
        response.begin()
        part = response.readline() + response.readline()[:10]
        client.sendall(b"HTTP/1.1 %d X\r\nTransfer-Encoding: chunked\r\n\r\n" % response.status)
        client.sendall(b"%x\r\n%b\r\n" % (len(part), part))


def rewrite(change):
    """Passes each JSON object of the answer through change."""

    def fault(upstream, client):
        with http.client.HTTPResponse(upstream) as response:
            response.begin()
            lines = [json.dumps(change(json.loads(line))) + "\n" for line in response.read().splitlines()]
            client.sendall(Answer(response.status, "".join(lines)).encode())

    return fault


@dataclass
class Answer:
    """An answer in place of the gateway's, which never sees the request."""

    status: int
    body: str = ""
    headers: str = ""

    def encode(self):
        body = self.body.encode()
        head = f"HTTP/1.1 {self.status} X\r\nConnection: close\r\nContent-Length: {len(body)}\r\n{self.headers}\r\n"
        return head.encode() + body


def problem(status, code, headers=""):
    body = {"title": "", "status": status, "code": code, "detail": "made up", "trace_id": ""}
    return Answer(status, json.dumps(body), headers)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, gateway):
        super().__init__(("127.0.0.1", 0), Handler)
        self.gateway = urlsplit(gateway).hostname, urlsplit(gateway).port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.plans = {}
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def plan(self, ending, *faults):
        """Applies one fault to each of the next requests whose path has this ending."""
        self.plans[ending] = list(faults)

    def seen(self, ending):
        return [request for request in self.requests if urlsplit(request.target).path.endswith(ending)]

    def fault_for(self, request):
        self.requests.append(request)
        for ending, faults in self.plans.items():
            if faults and urlsplit(request.target).path.endswith(ending):
                return faults.pop(0)
        return forward


class Handler(socketserver.StreamRequestHandler):
    """Serves one request on a connection, and so never has to find where it ends."""

    def handle(self):
        method, target, _ = self.rfile.readline().decode().split()
        headers = http.client.parse_headers(self.rfile)
        fault = self.server.fault_for(Request(method, target, headers))
        if isinstance(fault, Answer):
            self.wfile.write(fault.encode())
            self.rfile.read()  # Unread input would reset the connection.
            return

        lines = [f"{name}: {value}" for name, value in headers.items() if name.lower() != "connection"]
        head = "\r\n".join([f"{method} {target} HTTP/1.1", *lines, "Connection: close", "", ""])
        with socket.create_connection(self.server.gateway) as upstream:
            upstream.sendall(head.encode())
            sender = threading.Thread(target=self.send_body, args=(upstream,))
            sender.start()
            with suppress(OSError):
                fault(upstream, self.connection)
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            sender.join()

    def send_body(self, upstream):
        with suppress(OSError):
            while chunk := self.rfile.read1(1 << 16):
                upstream.sendall(chunk)
        with suppress(OSError):
            upstream.shutdown(socket.SHUT_RDWR)
