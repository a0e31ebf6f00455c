import os
import uuid
from pathlib import Path

import pytest
from e2b import (
    AsyncTemplate,
    BuildException,
    LogEntry,
    SandboxException,
    Template,
    TemplateException,
    TemplateNotFoundException,
    wait_for_file,
)

from support import Create, http, raw

ODD = 'a "quoted" \\ `word`\nand a second line'


@pytest.mark.upstream
def test_a_template_from_an_image(create: Create, tmp_path: Path) -> None:
    for name in ("app/main.txt", "app/deep/skipped.log", "app/deep/kept.txt", "one $file.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    name = f"app-{uuid.uuid4().hex[:8]}"
    recipe = (
        Template(file_context_path=tmp_path)
        .from_image(os.environ["GLOVEBOX_TEST_IMAGE"])
        .set_envs({"ODD": ODD, "PATH": "/opt:$PATH"})
        .run_cmd("mkdir /srv && chown user /srv && echo the step ran", user="root")
        .set_workdir("/srv")
        .copy("app/**/*.txt", "matched")
        .copy("one $file.txt", "/srv/renamed.txt", mode=0o600)
        .run_cmd('printf %s "$ODD" > odd; echo ${PATH%%:*} > path')
        .set_start_cmd('printf %s "$ODD" > started', wait_for_file("started"))
    )
    lines: list[LogEntry] = []
    built = Template.build(
        recipe, f"{name}:v1", tags=["default"], cpu_count=1, memory_mb=256, on_build_logs=lines.append
    )
    assert built.tags == ["v1", "default"]
    assert [line.message for line in lines].count("the step ran") == 1
    assert any("the tools are installed" in line.message for line in lines)

    sandbox = create(f"{name}:v1")
    info = sandbox.get_info()
    assert (info.template_id, info.cpu_count, info.memory_mb) == (built.template_id, 1, 256)
    assert sandbox.files.read("/srv/odd") == sandbox.files.read("/srv/started") == ODD
    assert sandbox.commands.run(
        "echo $PWD $ODD; cat path; busybox find matched -type f | busybox sort"
    ).stdout.split() == [*("/srv", "/opt", "matched/deep/kept.txt", "matched/main.txt")]
    renamed = sandbox.files.get_info("/srv/renamed.txt")
    assert (renamed.owner, renamed.mode) == ("user", 0o600)

    # Only what follows skip_cache runs again.
    lines.clear()
    broken = Template().from_template(name).run_cmd("true").skip_cache().run_cmd("echo about to fail; exit 3")
    for _ in range(2):
        with pytest.raises(BuildException, match="3"):
            Template.build(broken, name, cpu_count=1, memory_mb=256, on_build_logs=lines.append)
    assert sum("(cached)" in line.message for line in lines) == 1
    failed, _, ready = Template.list_builds(name).next_items()
    status = raw("GET", f"/templates/{name}/builds/{failed.build_id}/status?logsOffset=1000").json()
    assert (status["status"], status["reason"]["step"], status["logEntries"]) == ("error", "2", [])
    assert (ready.build_id, ready.tags) == (built.build_id, ["default", "v1"])
    pages = Template.list_builds(name, statuses=["error"], limit=1)
    assert [len(pages.next_items()), len(pages.next_items()), pages.has_next] == [1, 1, False]

    assert Template.assign_tags(f"{name}:v1", ["latest", "stable"]).build_id == built.build_id
    Template.remove_tags(name, "v1")
    assert sorted(tag.tag for tag in Template.get_tags(built.template_id)) == ["default", "latest", "stable"]
    assert [Template.exists(each) for each in (name, f"{name}:stable", f"{name}:v1")] == [True, True, False]
    detail = Template.get_info(name)
    assert detail.default_build
    assert (detail.default_build.build_id, detail.default_build.memory_mb, detail.build_count) == (
        built.build_id,
        256,
        3,
    )
    assert name in [each.template_id for each in Template.list().next_items()]
    assert [Template.delete(name), Template.delete(name), Template.exists(name)] == [True, False, False]
    with pytest.raises(SandboxException, match="404"):
        create(name)


@pytest.mark.thorough
def test_the_default_image_is_the_base_template(create: Create) -> None:
    name = f"base-{uuid.uuid4().hex[:8]}"
    Template.build(Template().from_base_image().run_cmd("id -un > who").run_cmd("id -un >> who", user="root"), name)
    assert create(name).files.read("who") == "user\nroot\n"
    assert Template.delete(name)


def test_an_upload_needs_its_own_url() -> None:
    first, second = (raw("GET", f"/templates/app/files/{uuid.uuid4().hex * 2}").json() for _ in range(2))
    path, _, query = first["url"].partition("?")
    assert first["present"] is False
    assert http.put(path, content=bytes(1024)).status_code == 401
    assert http.put(second["url"].partition("?")[0] + "?" + query, content=bytes(1024)).status_code == 401
    assert http.put(first["url"], content=b"no archive" * 100).status_code == 400
    assert http.put(first["url"], content=bytes(1024)).status_code == 200
    assert raw("GET", path).json()["present"] is True


async def test_what_cannot_be_built_or_found() -> None:
    for recipe, name, message in [
        (Template().from_template("nothing"), "app", "template 'nothing' not found"),
        (Template().from_template("base"), "no/slash", "is not valid"),
        (Template().from_template("base").set_user("a\nRUN b"), "app", "not the name of a user"),
        (Template().from_aws_registry("registry.example.com/a", "id", "key", "region"), "app", "does not support"),
    ]:
        with pytest.raises(BuildException, match=message):
            await AsyncTemplate.build(recipe, name)
    assert [await AsyncTemplate.exists(name) for name in ("base", "nothing")] == [True, False]
    assert [tag.tag for tag in await AsyncTemplate.get_tags("base")] == ["default"]
    with pytest.raises(TemplateNotFoundException):
        await AsyncTemplate.get_info("nothing")
    with pytest.raises(TemplateException, match="404"):
        await AsyncTemplate.assign_tags("nothing:v1", "stable")
