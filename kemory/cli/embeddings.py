"""`kemory embeddings`: the model behind recall by meaning."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from kemory import config
from kemory.cli import output, settings
from kemory.cli.progress import progress_bar
from kemory.errors import KemoryError
from kemory.text import count
from kemory.vault.search import model

if TYPE_CHECKING:
    from kemory.connect.embeddings import State

app = typer.Typer()


@app.command("embeddings")
def choose(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[MODEL]", help="owner/name on Hugging Face, a folder, or none."),
    ] = None,
) -> None:
    """Show or choose the model with which the embedded vault recalls by meaning."""
    from kemory.connect import embeddings

    if name is not None:
        name = config.checked(model.SETTING, name)
        with progress_bar() as progress:
            ready = None if name == "none" else embeddings.fetch(name, progress)
            config.put(model.SETTING, name)
            if ready and model.chosen() == name and (done := embeddings.fill(ready, progress)):
                output.note(f"Indexed {count(done, 'memory', 'memories')}.")
        settings.warn_if_overridden(model.SETTING)
    state = embeddings.state()
    output.result(asdict(state), lambda: _show(state))


def set_up_if_possible() -> None:
    """For `connect`, which has done its job even if this fails."""
    from kemory.connect import embeddings

    try:
        if not (name := model.chosen()):
            return
        if not model.is_supported():
            output.note(f"· {embeddings.state().reason}")
            return
        with progress_bar() as progress:
            embeddings.set_up(name, progress)
    except (KemoryError, OSError, KeyboardInterrupt) as error:
        cause = str(error) or "Interrupted."
        output.warn(f"{cause} Recall goes by words until you run `kemory doctor --fix`.")
    else:
        output.note(output.styled("✓ ", "green") + output.styled(f"Recall by meaning, with {name}"))


def _show(state: State) -> None:
    if state.status == "ready":
        output.show(f"Recall goes by words and by meaning, with {state.model}.")
        return
    output.show(f"Recall goes by words alone. {state.reason}")
    if state.can_download:
        output.note(f"To download it: kemory embeddings {state.model}")
