"""Offering an operation to agents. Its MCP schema comes from its signature.

The first parameter is the vault. Agents may pass the parameters that are `Annotated` with a
description; the others are for people alone.
"""

import json
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from kemory import text
from kemory.errors import UsageError
from kemory.toolsets import notes
from kemory.vault.interface import Json, Vault

Effect = Literal["reads", "writes", "destroys"]

_JSON_TYPES: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


class Tool:
    is_slow = False  # It may work for seconds, which must hold up no other call.

    def __init__(
        self,
        name: str,
        effect: Effect,
        operation: Callable[..., Json],
        render: Callable[[Json], str],
        *,
        is_open_world: bool = False,
        shorten: Callable[[Json], Json] = dict,
    ) -> None:
        self.shorten = shorten  # Leaves out of the data what would only cost a model tokens.
        self.is_open_world = is_open_world  # It waits for another service.
        self.name = name
        self.effect = effect
        self.operation = operation
        self.render = render
        self.properties = {
            parameter: _schema(get_args(hint)[0]) | {"description": get_args(hint)[1]}
            for parameter, hint in operation.__annotations__.items()
            if hasattr(hint, "__metadata__")
        }
        # By convention the optional parameters are keyword-only.
        self.required = [p for p in self.properties if p not in (operation.__kwdefaults__ or {})]

    def describe(self) -> Json:
        schema = {"type": "object", "properties": self.properties, "required": self.required}
        return {
            "name": self.name,
            "description": " ".join((self.operation.__doc__ or "").split()),
            "inputSchema": schema,
            "annotations": {
                "readOnlyHint": self.effect == "reads",
                "destructiveHint": self.effect == "destroys",
                "openWorldHint": self.is_open_world,
            },
        }

    def call(self, vault: Vault, arguments: Json) -> Json:
        """The MCP result. Raises `KemoryError` for what the agent should be told."""
        return self.present(self.run(vault, arguments))

    def run(self, vault: Vault, arguments: Json) -> Json:
        given = {name: value for name, value in arguments.items() if value is not None}
        for name in self.required:
            if name not in given:
                raise UsageError(f"{name} is required.")
        for name, value in given.items():
            if name not in self.properties:
                raise UsageError(f"There is no {name!r}. Use: {', '.join(self.properties)}.")
            _check(name, value, self.properties[name])
        return self.operation(vault, **given)

    def present(self, result: Json) -> Json:
        said = self.render(result)
        content, data = [{"type": "text", "text": said}], _as_safe(self.shorten(result), said)
        return {"content": content, "structuredContent": data, "isError": False}


class Toolset:
    def __init__(self, name: str, instructions: str) -> None:
        self.name = name
        self.instructions = instructions
        self.tools: list[Tool] = []

    def tool[Operation: Callable[..., Json]](
        self, name: str, effect: Effect, render: Callable[[Json], str] = json.dumps
    ) -> Callable[[Operation], Operation]:
        def register(operation: Operation) -> Operation:
            self.tools.append(Tool(name, effect, operation, render))
            return operation

        return register


def _as_safe(result: Json, said: str) -> Json:
    """Several clients show the model a result's data in place of its text."""
    advice, has_notes, inside = said.partition(notes.OPEN)
    if not has_notes or said in result.values():
        return result
    caution = inside.lstrip().partition("\n")[0]
    return {"notice": f"{advice.strip()} {caution}".strip(), **_defused(result)}


def _defused(value: Any) -> Any:
    if isinstance(value, dict):
        return {notes.defuse(name): _defused(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_defused, value))
    return notes.defuse(text.printable(value)) if isinstance(value, str) else value


def _schema(hint: Any) -> Json:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        (inner,) = (argument for argument in arguments if argument is not NoneType)
        return _schema(inner)
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    return {"type": _JSON_TYPES[origin or hint]}


def _check(name: str, value: object, schema: Json) -> None:
    actual = _JSON_TYPES.get(type(value))
    if actual != schema["type"] and (actual, schema["type"]) != ("integer", "number"):
        raise UsageError(f"{name} must be of type {schema['type']}.")
    if "enum" in schema and value not in schema["enum"]:
        raise UsageError(f"{name} must be one of: {', '.join(schema['enum'])}.")
    if isinstance(value, list):
        for item in value:
            _check(f"Each of {name}", item, schema["items"])
