"""Writes the SDK's generated files: the routes and their types from openapi/, and the blocking half from the async one.

openapi-python-client parses the document and renders the templates beside this file. Its own templates would refuse
an enumeration's new values, drop a misspelt field in silence, hold downloads in memory and show keys in a repr.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import unasync
from openapi_python_client import Project
from openapi_python_client.config import Config, ConfigFile, MetaType
from openapi_python_client.parser import GeneratorData
from openapi_python_client.parser.errors import GeneratorError
from ruamel.yaml import YAML

import filters

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parent / "src" / "glovebox"
SPEC = HERE.parents[2] / "openapi" / "openapi.yaml"

# The one module that is written by hand in both halves.
HAND_WRITTEN = "runtime.py"
BLOCKING_NAMES = {"aclose": "close", "anext": "next"}
BLOCKING_NAMES |= {"aiter_bytes": "iter_bytes", "aread": "read", "enter_async_context": "enter_context"}


def parse(document: dict[str, Any]) -> Project:
    """Parses the document, and exits on any warning, since the parser leaves out what it warns of."""
    binary = "application/octet-stream"
    options = ConfigFile(
        literal_enums=True,
        content_type_overrides={filters.EVENTS: "application/json", "application/jsonl": binary, "text/csv": binary},
    )
    config = Config.from_sources(options, MetaType("none"), SPEC, "utf-8", overwrite=True, output_path=PACKAGE)
    data = GeneratorData.from_dict(document, config=config)
    if isinstance(data, GeneratorError):
        sys.exit(f"{data.header}: {data.detail}")
    warnings = data.errors + [error for tag in data.endpoint_collections_by_tag.values() for error in tag.parse_errors]
    if warnings:
        sys.exit("\n".join(f"{warning.header}: {warning.detail}" for warning in warnings))
    return Project(openapi=data, config=config, custom_template_path=HERE / "templates")


def write_api(project: Project) -> list[Path]:
    tags = project.openapi.endpoint_collections_by_tag.values()
    endpoints = [endpoint for tag in tags for endpoint in tag.endpoints]
    filters.complete([*filters.answers(endpoints), *filters.bodies(endpoints)], project.openapi.models)
    project.env.globals.update(f=filters, endpoints=endpoints)
    paths = [PACKAGE / name for name in ("api.py", "models.py", "params.py")]
    for path in paths:
        text = project.env.get_template(f"{path.name}.jinja").render()
        path.write_text(f"# Generated from openapi/ by `make generate`. DO NOT EDIT.\n{text}", encoding="utf-8")
    return paths


def write_blocking_half() -> list[Path]:
    sources = sorted(path for path in (PACKAGE / "_async").glob("*.py") if path.name != HAND_WRITTEN)
    classes = {name for path in sources for name in re.findall(r"\bAsync[A-Z]\w*", path.read_text(encoding="utf-8"))}
    names = BLOCKING_NAMES | {name: name.removeprefix("Async") for name in classes}
    for stale in (PACKAGE / "_sync").glob("*.py"):
        if stale.name != HAND_WRITTEN:
            stale.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        unasync.unasync_files([str(path) for path in sources], [unasync.Rule(str(PACKAGE / "_async"), scratch, names)])
        for path in Path(scratch).iterdir():
            header = f"# Generated from _async/{path.name} by `make generate`. DO NOT EDIT.\n"
            (PACKAGE / "_sync" / path.name).write_text(header + path.read_text(encoding="utf-8"), encoding="utf-8")
    return [PACKAGE / "_sync" / path.name for path in sources]


def main() -> None:
    paths = write_api(parse(YAML(typ="safe").load(SPEC))) + write_blocking_half()
    for command in (["check", "--fix-only", "--select", "F401,I"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "--quiet", *paths], check=True)


if __name__ == "__main__":
    main()
