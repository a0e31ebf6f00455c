import shutil

import pytest

from glovebox import Sandbox, api, errors
from proxy import cut_after


def test_a_build_from_a_folder(proxy, proxied, name, tmp_path):
    (tmp_path / "Dockerfile").write_text('FROM scratch\nCOPY . /\nRUN ["/busybox", "seq", "200"]\n')
    shutil.copy(shutil.which("busybox"), tmp_path)
    (tmp_path / "greeting").write_text("hello")
    log = []
    proxy.plan("/logs", cut_after(600))
    build = proxied.templates.build(template=name, context=tmp_path, on_log=log.append)
    assert "".join(log).count("\n199\n200\n") == 1
    assert "".join(log) == "".join(event.data or "" for event in proxied.events(api.stream_build_log(build.id)))
    assert len(proxy.seen("/logs")) == 3
    assert list(proxied.items(api.list_uploads())) == []

    proxied.templates.tag(name, "stable", build.version)
    assert proxied.templates.get(name).tags == {"latest": 1, "stable": 1}
    with Sandbox.create(template=f"{name}:stable") as sandbox:
        assert sandbox.files.read_text("/greeting") == "hello"
        # A dry run looks at every file, and so is quick only in a template as small as this.
        changes = sandbox.run(["/busybox", "rm", "/greeting"], user="root", dry_run=True).changes
        assert ("/greeting", "deleted") in [(change.path, change.kind) for change in changes]
        assert sandbox.files.exists("/greeting")
    proxied.templates.delete(name)
    names = [template.name for template in proxied.templates.list()]
    assert ("base" in names, name in names) == (True, False)


def test_a_build_that_fails(client, name):
    with pytest.raises(errors.BuildFailed, match="missing") as raised:
        client.templates.build(template=name, dockerfile="FROM scratch\nCOPY missing /\n")
    assert raised.value.build.state == "failed"
