"""Uses the tools through the official client. The arguments are the transport and the path of the glovebox program."""

import asyncio
import base64
import json
import os
import re
import sys
from urllib.parse import urlsplit

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

URL, KEY = os.environ["GLOVEBOX_URL"], os.environ["GLOVEBOX_API_KEY"]


class Tools:
    def __init__(self, client):
        self.client = client

    async def raw(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result
        return result

    async def __call__(self, tool, **arguments):
        result = await self.raw(tool, **arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result
        return result.content[0].text


async def basics(client):
    listed = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert len(listed) == 15
    assert all(tool.description and tool.title for tool in listed.values())
    assert listed["read_file"].annotations.read_only_hint
    assert listed["delete_sandbox"].annotations.destructive_hint
    assert not listed["fork_sandbox"].annotations.destructive_hint

    call = Tools(client)
    box = (await call("create_sandbox", template="code", env={"WHO": "me"}))["id"]
    ran = await call("run_command", sandbox=box, command="cat; echo '<'$WHO >&2; exit 3", stdin="é")
    assert ran == {"exit_code": 3, "stdout": "é", "stderr": "<me\n"}
    drawn = await call.raw("run_code", sandbox=box, code="import matplotlib.pyplot as plt; x = 6; plt.plot([1]); x * 7")
    assert drawn.structured_content["results"][0] == "42"
    assert drawn.content[1].mime_type == "image/png"
    assert base64.b64decode(drawn.content[1].data).startswith(b"\x89PNG")
    assert "file_not_found" in await call.refusal("read_file", sandbox=box, path="nosuch")
    return call, box


async def files(call, box):
    text = "x" + "é😀 <a>\n" * 8000
    await call("write_file", sandbox=box, path="a b/c&d?.txt", content=text)
    listing = await call("list_files", sandbox=box, path="a b")
    assert listing == {"items": [{"name": "c&d?.txt", "type": "file", "size_bytes": len(text.encode())}]}
    parts, offset = [], 0
    while offset is not None:
        first, *note = (await call.raw("read_file", sandbox=box, path="a b/c&d?.txt", offset=offset)).content
        parts.append(first.text)
        offset = int(re.search(r"offset (\d+)", note[0].text)[1]) if note else None
    assert len(parts) == 3
    assert "".join(parts) == text

    await call("write_file", sandbox=box, path="empty", content="")
    assert (await call.raw("read_file", sandbox=box, path="empty")).content[0].text == ""
    assert "MemTotal" in (await call.raw("read_file", sandbox=box, path="/proc/meminfo")).content[0].text
    await call("run_code", sandbox=box, code="import numpy; plt.imsave('noise.png', numpy.random.rand(200, 200))")
    picture = (await call.raw("read_file", sandbox=box, path="noise.png")).content[0]
    assert base64.b64decode(picture.data).endswith(b"IEND\xaeB`\x82")
    assert "neither text nor an image" in await call.refusal("read_file", sandbox=box, path="/bin/sh")


async def long_output(call, box):
    ran = await call("run_command", sandbox=box, command="seq 100000")
    assert len(ran["stdout"]) < 17_000
    assert re.fullmatch(r"1\n2\n.*\[\.\.\. \d+ bytes left out \.\.\.\].*\n100000\n", ran["stdout"], re.DOTALL)
    assert "was cut" in ran["note"]
    assert "read_file" in ran["note"]
    flood = await call.raw("run_code", sandbox=box, code="for _ in range(500): display('y' * 5000)\n1 / 0")
    assert len(flood.content[0].text) < 25_000
    assert "was cut" in flood.structured_content["note"]
    assert flood.structured_content["error"]["name"] == "ZeroDivisionError"


async def branches(call, box):
    async def value(sandbox, code, **more):
        return (await call("run_code", sandbox=sandbox, code=code, **more))["results"]

    snapshot = await call("snapshot_sandbox", sandbox=box, name="six")
    await value(box, "x = 7")
    (fork,) = (await call("fork_sandbox", sandbox=box))["items"]
    await call("rollback_sandbox", sandbox=box, snapshot=snapshot["id"])
    assert (await value(box, "x"), await value(fork["id"], "x")) == (["6"], ["7"])
    assert {each["id"] for each in (await call("list_sandboxes"))["items"]} == {box, fork["id"]}
    await call("delete_sandbox", sandbox=fork["id"])

    assert (await call("update_sandbox", sandbox=box, state="paused"))["state"] == "paused"
    assert "update_sandbox" in await call.refusal("run_command", sandbox=box, command="true")
    assert (await call("update_sandbox", sandbox=box, state="running", timeout_seconds=600))["state"] == "running"
    assert await value(box, "echo $WHO; false", language="bash", restart=True) == []
    assert "not the id" in await call.refusal("delete_sandbox", sandbox="../snapshots/" + snapshot["id"])
    assert "colour" in await call.refusal("create_sandbox", colour="red")


async def service(call, box):
    serve = "python3 -m http.server 8000 >log 2>&1 & until curl -s localhost:8000 >/dev/null; do sleep 0.1; done"
    await call("run_command", sandbox=box, command=serve)
    link = urlsplit((await call("get_service_url", sandbox=box, port=8000))["url"])
    async with httpx2.AsyncClient(trust_env=False) as browser:
        page = await browser.get(f"{URL}/?{link.query}", headers={"Host": link.netloc})
    assert "noise.png" in page.text, page


async def main(transport, program):
    if transport == "stdio":
        env = {"GLOVEBOX_URL": URL, "GLOVEBOX_API_KEY": KEY}
        async with Client(StdioServerParameters(command=program, args=["mcp"], env=env)) as client:
            call, box = await basics(client)
            await call("delete_sandbox", sandbox=box)
        return
    async with httpx2.AsyncClient(headers={"Authorization": "Bearer " + KEY}, timeout=180, trust_env=False) as http:
        async with Client(streamable_http_client(URL + "/mcp", http_client=http)) as client:
            call, box = await basics(client)
            for part in (files, long_output, service, branches):
                await part(call, box)
        async with Client(streamable_http_client(URL + "/mcp", http_client=http), mode="legacy") as client:
            assert await Tools(client)("delete_sandbox", sandbox=box) == {"deleted": box}


asyncio.run(main(*sys.argv[1:]))
