"""Progress on a terminal: a bar which shows the stage at hand, or a spinner."""

from collections.abc import Iterator
from contextlib import contextmanager

from kemory.cli import output
from kemory.vault.interface import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from rich import progress

    screen = output.console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        progress.TimeRemainingColumn(),
        console=screen,
        transient=True,
        disable=output.options.quiet or not screen.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def show(stage: str, done: int, total: int | None) -> None:
            if done < bar.tasks[0].completed or stage != bar.tasks[0].description:
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total or None)

        yield show


@contextmanager
def working(stage: str) -> Iterator[None]:
    """For work whose length is unknown. Nothing inside may ask a question."""
    screen = output.console(stderr=True)
    if output.options.quiet or not screen.is_terminal:
        yield
        return
    with screen.status(output.styled(stage)):
        yield
