"""`kemory toolsets`: which tools agents get beside the memory ones."""

from typing import Annotated, Any

import typer

from kemory import config, extras
from kemory.cli import outcomes, output, settings
from kemory.connect import origin
from kemory.errors import MissingExtra, UsageError
from kemory.toolsets import catalog

app = typer.Typer()

Names = Annotated[
    list[str], typer.Argument(metavar="NAME...", help="As `kemory toolsets` lists them, or all.")
]


@app.callback(invoke_without_command=True)
def toolsets(context: typer.Context) -> None:
    """Choose which tools agents get."""
    if not context.invoked_subcommand:
        list_toolsets()


@app.command("list")
def list_toolsets() -> None:
    """List the toolsets, and which are on."""
    items = _described()
    rows = ([one["name"], "on" if one["enabled"] else "off", one["summary"]] for one in items)
    output.result({"items": items}, lambda: output.table(["Toolset", "Tools", "For"], rows))


@app.command()
def enable(names: Names) -> None:
    """Give agents these toolsets."""
    wanted = catalog.named(names)
    _save([*catalog.saved(), *wanted])
    for name in sorted({"code", "models"}.intersection(wanted)):
        try:
            extras.require(name)
        except MissingExtra as error:
            output.warn(origin.needs_extra(error.extra, error.feature))


@app.command()
def disable(names: Names) -> None:
    """Take these toolsets from agents. Their data stays."""
    if catalog.ALWAYS_ON in map(str.lower, names):
        raise UsageError("memory is always on. `kemory disconnect` takes kemory out of a client.")
    unwanted = catalog.named(names)
    _save([name for name in catalog.saved() if name not in unwanted])


def _save(names: list[str]) -> None:
    config.put(catalog.SETTING, ",".join([catalog.ALWAYS_ON, *catalog.named(names)]))
    settings.warn_if_overridden(catalog.SETTING)
    on = ", ".join([catalog.ALWAYS_ON, *catalog.enabled()])
    output.note(f"Toolsets that are on: {on}.")
    hooks = outcomes.refresh_hooks(restart="Restart your clients for them to see the change.")
    output.result({"items": _described()} | hooks)


def _described() -> list[dict[str, Any]]:
    on = [catalog.ALWAYS_ON, *catalog.enabled()]
    every = {catalog.ALWAYS_ON: "Storing and recalling notes"} | catalog.OPTIONAL
    return [{"name": name, "enabled": name in on, "summary": said} for name, said in every.items()]
