"""Bringing memories in."""

from pathlib import Path
from typing import Annotated

import typer

from kemory import text
from kemory.cli import output
from kemory.cli.memories import CURATE
from kemory.toolsets import drafts
from kemory.vault import records
from kemory.vault.embedded import EmbeddedVault

app = typer.Typer()


@app.command("import", rich_help_panel=CURATE)
def import_(file: Annotated[Path, typer.Argument(help="A JSON array of memories.")]) -> None:
    """Bring in memories from a file."""
    import ijson

    vault = output.vault()
    assert isinstance(vault, EmbeddedVault)
    kept = ("content", "namespace", "session_id", "occurred_at", "metadata")
    with file.open("rb") as stream:
        rows = ijson.items(stream, "item", use_float=True)
        ready = [drafts.prepare({name: row.get(name) for name in kept})[0] for row in rows]
    with vault.database:
        for draft in ready:
            namespace = draft.setdefault("namespace", records.NOTES_NAMESPACE)
            project = records.project_for(namespace, vault.project)
            records.insert(vault.database, draft, kind="memory", project=project, author="cli")
    if vectors := vault.meaning.vectors():
        vectors.fill_all(lambda done: None)
    done = f"Imported {text.count(len(ready), 'memory', 'memories')}."
    output.result({"added": len(ready)}, lambda: output.note(done))
