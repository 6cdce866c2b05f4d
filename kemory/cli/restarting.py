"""Asking whether Claude Desktop may be quit for an edit."""

from typing import TYPE_CHECKING

import typer

from kemory.cli import output
from kemory.errors import KemoryError

if TYPE_CHECKING:
    from kemory.connect.desktop import App, Consent


def consent(yes: bool) -> Consent:
    from kemory.connect import desktop, locations

    def agrees(question: str) -> bool:
        return yes or (output.is_interactive() and typer.confirm(question, err=True))

    def ask(app: App) -> None:
        if app.runs_us:
            inside = "This terminal is inside Claude Desktop, which must be closed for the edit."
            if locations.SYSTEM == "macos" and agrees(f"{inside} Continue in Terminal?"):
                desktop.continue_in_terminal()
                raise KemoryError("Not changed yet: this command continues in Terminal.")
            flag = ", or pass --yes to open one" if locations.SYSTEM == "macos" else ""
            raise KemoryError(f"{inside} Run this command in another terminal{flag}.")
        if not agrees("Claude Desktop is running, and would undo the edit. Quit and reopen it?"):
            desktop.refuse(app)

    return ask
