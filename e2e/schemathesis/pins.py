"""Holds generated input to what is harmless and quick. A value past its bounds stays as it is, to be refused."""

from typing import Any

# The most that is sent, and the most that the API takes.
NUMBERS = {
    "wait_seconds": (1, 3600),
    "approval_wait_seconds": (1, 3600),
    "minimum": (0, 1000),
}
COMMAND_TIMEOUT = (5, 86400)


def pin(fields: Any, operation_id: str, sink: str) -> None:
    """Changes a body or a query in place. All that the product would connect to is the sink, on loopback."""
    if not isinstance(fields, dict):
        return
    numbers = dict(NUMBERS)
    if operation_id in ("exec", "runCode", "streamCode"):
        numbers["timeout_seconds"] = COMMAND_TIMEOUT
    for name, (most, limit) in numbers.items():
        text = str(fields.get(name))
        if text.isascii() and text.removesuffix(".0").isdigit() and most < float(text) <= limit:
            fields[name] = type(fields[name])(most)

    for name, prefix, limit in (("url", f"http://{sink}/", 2048), ("image", f"{sink}/", 512)):
        value = fields.get(name)
        if isinstance(value, str) and 0 < len(value) <= limit and not value.startswith(prefix):
            fields[name] = prefix + value[-(limit - len(prefix)) :]
    if isinstance(dockerfile := fields.get("dockerfile"), str) and dockerfile:
        fields["dockerfile"] = "FROM scratch\n" + dockerfile.replace("\n", " ").lower().replace("from", "form")
