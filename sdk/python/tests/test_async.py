"""The other tests use the blocking half, which is derived from this one. These are for where the two differ."""

import asyncio
import gc
import inspect
import io
import socket
import threading
from functools import partial

import pytest

import glovebox
from glovebox import AsyncClient, AsyncSandbox, errors
from proxy import cut_after, drop, forward
from support import PATIENCE, eventually


@pytest.mark.parametrize("name", ["Client", "Sandbox", "Files", "Process"])
def test_both_halves_have_the_same_methods(name):
    def methods(kind):
        return {
            name: list(inspect.signature(f).parameters)
            for name, f in inspect.getmembers(kind, inspect.isroutine)
            if name[0] != "_"
        }

    assert methods(getattr(glovebox, name)) == methods(getattr(glovebox, f"Async{name}")) != {}


def test_a_tour(name, tmp_path):
    async def pieces():
        yield b"from an "
        yield b"async iterable"

    async def tour():
        async with await AsyncSandbox.create(labels={"test": name}) as sandbox:
            # The first can end only if the second runs meanwhile.
            waiting = sandbox.run("until [ -e go ]; do sleep 0.05; done", check=True)
            await asyncio.gather(waiting, sandbox.files.write("go", ""))

            await sandbox.files.mkdir("in")
            async with sandbox.files.watch("in") as changes:
                await sandbox.files.write("in/a", pieces())
                assert (await anext(changes)).type == "created"
            await sandbox.files.write("in/b", [b"from a ", b"list"])
            await sandbox.files.download_dir("in", tmp_path)
            await sandbox.files.download("in/b", tmp_path / "c")
            await sandbox.files.upload_dir(tmp_path, "out")
            await sandbox.files.upload(tmp_path / "a", "out/d")
            assert [entry.name async for entry in sandbox.files.list("out")] == ["a", "b", "c", "d"]
            assert (await sandbox.run("cat out/c out/d")).stdout == "from a listfrom an async iterable"

            with pytest.raises(errors.CommandFailed):
                async with sandbox.transaction():
                    await sandbox.run("rm go; false", check=True)
            async with await sandbox.fork() as (fork,):
                assert await fork.files.exists("go")
        assert [found async for found in AsyncSandbox.list(labels={"test": name})] == []
        return sandbox.client

    assert asyncio.run(tour())._transport._http.is_closed


def test_each_event_loop_has_a_client_of_its_own(shared):
    async def clients():
        return [(await AsyncSandbox.get(shared.id)).client for _ in range(2)]

    first, second = asyncio.run(clients()), asyncio.run(clients())
    assert first[0] is first[1] is not second[0]


def test_lost_answers_and_broken_streams(proxy, shared, name):
    async def check():
        async with AsyncClient(url=proxy.url) as client:
            sandbox = AsyncSandbox(client, shared.id)
            proxy.plan("/exec", drop)
            assert (await sandbox.run(f"echo ran >> {name}; cat {name}")).stdout == "ran\n"

            proxy.plan("/files", drop, forward, cut_after(50_000))
            await sandbox.files.write(name, io.BytesIO(bytes(range(256)) * 1000))
            assert b"".join([chunk async for chunk in sandbox.files.stream(name)]) == bytes(range(256)) * 1000

            process = await sandbox.start("echo é; seq 2000")
            proxy.plan("/output", cut_after(600))
            assert "".join([step.data async for step in process.output()]).split() == ["é", *map(str, range(1, 2001))]

    asyncio.run(check())
    assert [len(proxy.seen(ending)) for ending in ("/exec", "/files", "/output")] == [2, 4, 2]


def test_a_cancelled_task_deletes_its_sandbox(client):
    async def work(started):
        async with await AsyncSandbox.create() as sandbox:
            async for _ in (await sandbox.start("echo up; sleep 600")).output():
                started.set_result(sandbox.id)

    async def cancel():
        started = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(work(started))
        await asyncio.wait([started, task], return_when=asyncio.FIRST_COMPLETED)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return started.result()

    assert glovebox.Sandbox.get(asyncio.run(cancel()), client=client).info.state == "deleted"


@pytest.mark.parametrize("route", ["/sandboxes", "/forks"])
def test_a_cancelled_creation_leaves_nothing(proxy, client, shared, name, route):
    made, cancelled = threading.Event(), threading.Event()

    def hold(upstream, connection):
        upstream.recv(1, socket.MSG_PEEK)
        made.set()
        cancelled.wait(PATIENCE)
        forward(upstream, connection)

    def sandboxes():
        return list(glovebox.Sandbox.list(labels={"test": name}, client=client))

    async def cancel():
        async with AsyncClient(url=proxy.url) as proxied:
            make = {
                "/sandboxes": partial(AsyncSandbox.create, client=proxied),
                "/forks": AsyncSandbox(proxied, shared.id).fork,
            }
            task = asyncio.create_task(make[route](labels={"test": name}))
            assert await asyncio.to_thread(made.wait, PATIENCE)
            assert len(sandboxes()) == 1
            task.cancel()
            cancelled.set()
            with pytest.raises(asyncio.CancelledError):
                await task
            await asyncio.to_thread(eventually, lambda: not sandboxes())

    proxy.plan(route, hold)
    asyncio.run(cancel())


@pytest.mark.parametrize("kept", [False, True])
def test_a_loop_ends_quietly_with_a_stream_half_read(shared, caplog, kept):
    process = shared.start("echo up; sleep 600")

    async def read_one():
        steps = (await (await AsyncSandbox.get(shared.id)).process(process.id)).output()
        assert (await anext(steps)).data == "up\n"
        return steps if kept else None

    asyncio.run(read_one())
    gc.collect()
    process.kill()
    assert caplog.text == ""
