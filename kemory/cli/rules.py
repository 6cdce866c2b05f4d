"""Commands that propose, verify and retire rules."""

import os
from typing import Annotated, Any

import typer
from rich.table import Column

from kemory import text
from kemory.cli import outcomes, output, person
from kemory.errors import UsageError
from kemory.vault.interface import Json, Write

app = typer.Typer(help="Rules that every client is told, or made, to keep.")

Id = Annotated[str, typer.Argument(metavar="ID", help="A rule's id, or a unique prefix.")]
_TARGETS = {"both": "commands and edited paths", "command": "commands", "path": "edited paths"}
_SOURCES = {"vault": "{}", "teammate": "a teammate's {}", "repository": "this repository's {}"}


@app.command()
def add(
    rule_text: Annotated[str, typer.Argument(metavar="TEXT", help="The rule and its reason.")],
    deny: Annotated[str | None, typer.Option(metavar="REGEX", help="What to block.")] = None,
    must_fail: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="An example to block. Repeatable.")
    ] = None,
    must_pass: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="An example to let through. Repeatable.")
    ] = None,
    on: Annotated[str, typer.Option(metavar="WHAT", help="command, path or both.")] = "both",
    personal: Annotated[bool, typer.Option("--personal", help="For all your projects.")] = False,
    team: Annotated[
        str | None, typer.Option("--team", metavar="TEAM", help="Offer it to a team on a server.")
    ] = None,
) -> None:
    """Propose a rule. It blocks nothing until you verify it."""
    from kemory.toolsets.rules import tools

    if deny and not (must_fail and must_pass):
        raise UsageError(
            "A deny pattern needs an example that must fail and one that must pass: "
            "give --must-fail and --must-pass."
        )
    sharing: Write = {"visibility": "team", "team_id": team} if team else {}
    given: dict[str, Any] = {"deny": deny, "on": on, "must_fail": must_fail, "must_pass": must_pass}
    rule = tools.propose(output.vault(), rule_text, **given, personal=personal, sharing=sharing)
    short = rule["id"][:8]
    effect = "It blocks nothing until you run" if deny else "It is unverified advice until you run"
    output.result(rule, lambda: output.note(f"Proposed {short}. {effect}: {_verifying(short)}"))


@app.command("list")
def list_rules(
    retired: Annotated[bool, typer.Option("--all", help="Also the retired ones.")] = False,
) -> None:
    """List the rules that apply here."""
    from kemory.toolsets.rules import tools

    page = tools.listing(output.vault(), retired=retired)
    for problem in page["problems"]:
        output.warn(problem)
    rows = [
        (one["id"][:8], _status(one), text.one_line(one["text"], 70), one["deny"] or "(advice)")
        for one in page["items"]
    ]
    columns: list[str | Column] = [Column("Id", no_wrap=True), "Status", "Rule", "Denies"]
    hint = "There are no rules here. Propose one with `kemory rules add`."
    output.result(page, lambda: output.table(columns, rows) if rows else output.note(hint))


@app.command()
def verify(rule_id: Id, yes: output.YesFlag = False) -> None:
    """Put a rule in force on this machine, in every connected client."""
    person.refuse_an_agent(f"rules verify {rule_id}")
    from kemory.toolsets.rules import review

    vault = output.vault()
    rule = review.candidate(review.find(vault, rule_id))
    _describe(rule)
    output.confirm("Verify this rule?", yes=yes)
    rule = review.verify(rule, vault.project)
    output.note(f"Verified {rule['id'][:8]}.")
    hooks = outcomes.refresh_hooks()
    if rule["deny"] and not hooks["clients"]:
        output.warn("No client has kemory's hooks, so nothing enforces it. Run `kemory connect`.")
    output.result(rule | hooks)


@app.command()
def retire(rule_id: Id, yes: output.YesFlag = False) -> None:
    """End a rule, or turn down a proposal."""
    person.refuse_an_agent(f"rules retire {rule_id}")
    from kemory.toolsets.rules import review

    vault = output.vault()
    rule = review.find(vault, rule_id)
    if output.is_interactive():
        output.confirm(f'Retire "{text.one_line(rule["text"], 60)}"?', yes=yes)
    rule = review.retire(vault, rule)
    output.note(f"Retired {rule['id'][:8]}. To bring it back: {_verifying(rule['id'][:8])}")
    output.result(rule | outcomes.refresh_hooks())


@app.command()
def test(
    command: Annotated[str | None, typer.Argument(metavar="CMD", help="It is not run.")] = None,
    path: Annotated[str | None, typer.Option(metavar="FILE", help="An edit, not a CMD.")] = None,
) -> None:
    """Say whether the guard would block a command here."""
    from kemory import project
    from kemory.toolsets.rules import verdicts, verified

    if (command is None) == (path is None):
        raise UsageError("Give a command in quotes, or --path FILE.")
    here = project.find(with_settings=False)
    if (found := verified.read()).fault:
        output.warn(found.fault)
    verdict = verdicts.judge(
        found.rules, here, os.getcwd(), [command] if command else [], [path] if path else []
    )
    data = {"blocked": bool(verdict)} | (verdict or {"rule_id": None, "reason": None})
    output.result(data, lambda: output.show(str(data["reason"] or "No verified rule blocks it.")))


def _describe(rule: Json) -> None:
    """Also with --quiet: this is what the user agrees to."""
    facts = [
        ("Rule", rule["text"]),
        ("From", _SOURCES[rule["source"]].format(rule["author"])),
        ("Applies", "in all your projects" if rule["personal"] else "in this project"),
        ("Denies", rule["deny"] or "nothing: it is advice"),
        *([("Checks", _TARGETS[rule["on"]])] if rule["deny"] else []),
        *(("Blocks", example) for example in rule["must_fail"]),
        *(("Allows", example) for example in rule["must_pass"]),
    ]
    for label, value in facts:
        line = output.styled(label.ljust(9), "dim") + output.styled(value.replace("\n", "\\n"))
        output.console(stderr=True).print(line, soft_wrap=True)


def _status(rule: Json) -> str:
    return "verified, edited since" if rule.get("offered") else str(rule["status"])


def _verifying(short_id: str) -> str:
    return f"kemory rules verify {short_id}"
