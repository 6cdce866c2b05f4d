"""Whether recall goes by meaning too, and if not, why."""

from collections.abc import Iterator

from kemory.connect import embeddings
from kemory.connect.doctor.findings import RUN_FIX, Context, Finding, Repair, failed


def by_meaning(context: Context) -> Iterator[Finding]:
    if not (context.environment and context.environment.is_embedded):
        return
    state = embeddings.state()
    detail = f"lexical, by words alone. {state.reason}"

    def download() -> None:
        embeddings.set_up(state.model)

    repair = Repair(f"Download {state.model} and index the memories", download)
    if state.status == "ready":
        yield Finding("recall", "pass", f"by words and by meaning, with {state.model}")
    elif state.status in ("off", "no-extra"):
        yield Finding("recall", "skip", detail)
    elif not state.can_download:
        yield failed("recall", detail, "Choose another with `kemory embeddings NAME`.")
    elif state.status == "missing":  # No fault: a machine may be offline for good.
        yield Finding("recall", "skip", detail, RUN_FIX, repair)
    else:
        yield failed("recall", detail, repair)
