"""`kemory config`: the user's lasting choices."""

import os
from typing import Annotated

import typer

from kemory import config
from kemory.cli import output
from kemory.errors import UsageError

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `kemory config` lists them.")]
Value = Annotated[str, typer.Argument(metavar="VALUE", help="For a switch, on or off.")]


@app.callback(invoke_without_command=True)
def settings(context: typer.Context) -> None:
    """Show or change settings."""
    if not context.invoked_subcommand:
        list_settings()


@app.command("list")
def list_settings() -> None:
    """List every setting, its value, and where that comes from."""
    items = [_describe(name) for name in config.DEFAULTS]
    rows = ([item["name"], item["value"], item["source"]] for item in items)
    output.result({"items": items}, lambda: output.table(["Setting", "Value", "From"], rows))


@app.command()
def get(name: Name) -> None:
    """Print one setting's value."""
    item = _describe(config.known(name))
    output.result(item, lambda: output.show(item["value"]))


@app.command("set")
def set_setting(name: Name, value: Value) -> None:
    """Change a setting."""
    name = _changeable(name)
    config.put(name, _checked(name, value))
    _report(name)


@app.command()
def unset(name: Name) -> None:
    """Put a setting back to its default."""
    name = _changeable(name)
    config.unset(name)
    _report(name)


def warn_if_overridden(name: str) -> None:
    if os.environ.get(variable := config.variable(name)):
        output.warn(f"{variable} is set, and overrides this choice until you unset it.")


def _changeable(name: str) -> str:
    if (name := config.known(name)) == "toolsets":  # Clients' hooks change with it.
        raise UsageError("Use `kemory toolsets enable` or `kemory toolsets disable`.")
    return name


def _checked(name: str, value: str) -> str:
    from kemory.toolsets.models import client

    if name not in (client.SETTING, client.URL_SETTING):
        return config.checked(name, value)
    if value.lower() == "none":
        return "none"
    return str(client.Model.parse(value)) if name == client.SETTING else client.checked_url(value)


def _report(name: str) -> None:
    from kemory.vault.search import model

    item = _describe(name)
    warn_if_overridden(name)
    output.result(item, lambda: output.note(f"{name} is {item['value']}."))
    if name == model.SETTING and model.chosen() and not model.installed():
        output.note("It is not ready for use: see `kemory embeddings`.")


def _describe(name: str) -> dict[str, str]:
    value, source = config.get(name), config.source(name)
    return {"name": name, "value": value, "default": config.DEFAULTS[name], "source": source}
