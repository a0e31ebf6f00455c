"""What the templates ask about the parsed document: names, types, and how a value is read."""

import keyword
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from openapi_python_client.parser.properties import AnyProperty, LiteralEnumProperty, ModelProperty
from openapi_python_client.parser.properties.datetime import DateTimeProperty
from openapi_python_client.parser.properties.file import FileProperty
from openapi_python_client.parser.properties.list_property import ListProperty
from openapi_python_client.parser.properties.union import UnionProperty

EVENTS = "application/x-ndjson"


def text(value: Any) -> str:
    """Unwraps one of the parser's strings."""
    return value.get_untrusted_value() if hasattr(value, "get_untrusted_value") else str(value or "")


def identifier(prop: Any) -> str:
    name = text(prop.name).lower().replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def class_name(prop: Any) -> str:
    # The parser numbers the forms of a union, and a nullable object is a union.
    return re.sub(r"Type\d$", "Object", str(prop.class_info.name).removesuffix("Type0"))


def docstring(indent: int, *parts: Any) -> str:
    lines = "\n\n".join(filter(None, (text(part).strip() for part in parts))).replace("\\", "\\\\").replace('"', '\\"')
    # The line breaks of a list are kept, and those of a paragraph are not.
    joined = re.sub(r"(?<!\n)\n(?![\n-]) *", " ", lines).split("\n")
    body = "\n".join(textwrap.fill(line, 114 - indent) for line in joined)
    return textwrap.indent(f'"""{body}\n"""' if "\n" in body else f'"""{body}"""', " " * indent) if body else ""


def fields(model: Any) -> list[Any]:
    """Returns a model's properties in the document's order."""
    order = [text(name) for name in model.data.properties or {}]
    found = model.required_properties + model.optional_properties
    return sorted(found, key=lambda prop: order.index(text(prop.name)) if text(prop.name) in order else len(order))


def is_map(prop: Any) -> bool:
    return isinstance(prop, ModelProperty) and not fields(prop)


def annotation(prop: Any, *, sent: bool, inside: str) -> str:
    """Returns the type of a value that is sent or received, as it is written inside the named module."""

    def within(inner: Any) -> str:
        return annotation(inner, sent=sent, inside=inside)

    if isinstance(prop, UnionProperty):
        return " | ".join(within(inner) for inner in prop.inner_properties)
    if isinstance(prop, ListProperty):
        return f"{'Sequence' if sent else 'list'}[{within(prop.inner_property)}]"
    if is_map(prop):
        values = prop.additional_properties
        return f"{'Mapping' if sent else 'dict'}[str, {within(values) if values else 'Any'}]"
    if isinstance(prop, ModelProperty | LiteralEnumProperty):
        module = "params" if sent and isinstance(prop, ModelProperty) else "models"
        return class_name(prop) if module == inside else f"{module}.{class_name(prop)}"
    if isinstance(prop, DateTimeProperty):
        return "datetime"
    if isinstance(prop, FileProperty):
        return "Content"
    if isinstance(prop, AnyProperty):
        return "Any"
    if prop._type_string not in ("str", "int", "float", "bool", "None"):
        raise NotImplementedError(f"{text(prop.name)} is a {type(prop).__name__}, which the templates do not know")
    return str(prop._type_string)


def is_bytes(model: Any, field: Any) -> bool:
    """Whether a field is base64 that its name does not own up to. The parser's property does not keep the format."""
    schema = (model.data.properties or {}).get(field.name)
    return text(getattr(schema, "schema_format", None)) == "byte" and not text(field.name).endswith("_base64")


def optional(prop: Any, written: str) -> str:
    return written if prop.required or written.endswith("None") else f"{written} | None"


def reader(prop: Any) -> str:
    """Returns the function that turns a value's JSON into its type, or nothing if the two are the same."""
    if isinstance(prop, UnionProperty):
        readers = [found for inner in prop.inner_properties if (found := reader(inner))]
        if len(readers) > 1:
            raise NotImplementedError(f"the forms of {text(prop.name)} cannot be told apart")
        if readers and any(annotation(inner, sent=False, inside="") == "str" for inner in prop.inner_properties):
            return f"text_or({readers[0]})"
        return "".join(readers)
    if isinstance(prop, ListProperty):
        return f"list_of({inner})" if (inner := reader(prop.inner_property)) else ""
    if is_map(prop):
        return f"map_of({inner})" if (inner := reader(prop.additional_properties)) else ""
    if isinstance(prop, ModelProperty):
        return class_name(prop)
    return "read_time" if isinstance(prop, DateTimeProperty) else ""


def models(props: Iterable[Any]) -> list[Any]:
    """Returns the models among the properties and below them, by name."""
    found: dict[str, Any] = {}

    def visit(prop: Any) -> None:
        if isinstance(prop, ModelProperty) and not is_map(prop):
            if class_name(prop) in found:
                return
            found[class_name(prop)] = prop
        for inner in children(prop):
            visit(inner)

    for prop in props:
        visit(prop)
    return [found[name] for name in sorted(found)]


def children(prop: Any) -> list[Any]:
    if isinstance(prop, UnionProperty):
        return list(prop.inner_properties)
    if isinstance(prop, ListProperty):
        return [prop.inner_property]
    return [*fields(prop), prop.additional_properties] if isinstance(prop, ModelProperty) else []


def complete(props: Iterable[Any], all_models: list[ModelProperty]) -> None:
    """Fills in the references to models that the parser copied before it had read their properties."""
    by_name = {model.class_info.name: model for model in all_models}
    waiting, seen = list(props), set()
    while waiting:
        if id(prop := waiting.pop()) in seen:
            continue
        seen.add(id(prop))
        if isinstance(prop, ModelProperty) and prop.required_properties is None:
            for name in ("required_properties", "optional_properties", "additional_properties"):
                setattr(prop, name, getattr(by_name[prop.class_info.name], name))
        waiting += children(prop)


def answers(endpoints: Iterable[Any]) -> Iterator[Any]:
    return (response.prop for endpoint in endpoints for response in endpoint.responses)


def bodies(endpoints: Iterable[Any]) -> Iterator[Any]:
    return (body.prop for endpoint in endpoints for body in endpoint.bodies)


def returned(endpoint: Any) -> tuple[str, str]:
    """Returns the type of the route that an operation's function makes, and the reader of its answer."""
    answer = endpoint.responses.patterns[0]
    media = [text(name) for name in answer.data.content or {}]
    if not answer.status_code.pattern.startswith("2"):
        return "Route", ""
    if isinstance(answer.prop, FileProperty):
        return "Download", ""
    if not media:
        return "Call[None]", "nothing"
    written = annotation(answer.prop, sent=False, inside="api")
    return f"{'Events' if EVENTS in media else 'Call'}[{written}]", written.partition("[")[0]
