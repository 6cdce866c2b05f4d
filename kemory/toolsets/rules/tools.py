"""The `rules` toolset. Agents propose and read; `review.py` is for people alone."""

from typing import Annotated, Literal

from kemory.errors import UsageError
from kemory.toolsets import notes
from kemory.toolsets.tool import Tool, Toolset
from kemory.vault.interface import Json, Vault, Write

toolset = Toolset(
    "rules",
    "When the user forbids something for good, propose a rule. Only they can verify it.",
)


def _next_step(rule: Json) -> str:
    effect = "It blocks nothing" if rule["deny"] else "It is unverified advice"
    verifying = f"`kemory rules verify {rule['id'][:8]}`"
    return f"{effect} until the user runs {verifying} in their own terminal."


def _say_proposed(rule: Json) -> str:
    return f"Proposed as {rule['id']}. {_next_step(rule)}"


def _with_next_step(rule: Json) -> Json:
    return {"id": rule["id"], "status": rule["status"], "next_step": _next_step(rule)}


def propose(
    vault: Vault,
    text: Annotated[str, "The rule and its reason."],
    *,
    deny: Annotated[str | None, "What to block: a Python regex, searched for anywhere."] = None,
    on: Annotated[
        Literal["both", "command", "path"],
        "Test shell commands, edited files' relative paths, or both (default).",
    ] = "both",
    must_fail: Annotated[list[str] | None, "Examples to block. Required with deny."] = None,
    must_pass: Annotated[list[str] | None, "Examples to allow. Required with deny."] = None,
    personal: bool = False,
    sharing: Write | None = None,
) -> Json:
    """Propose a rule for all of the user's clients: advice or, with deny and both kinds of
    example, a block once the user verifies it."""
    from kemory import redaction
    from kemory.toolsets.rules import fields, proof, sources

    given = {"text": text, "deny": deny, "on": on, "must_fail": must_fail, "must_pass": must_pass}
    rule = fields.checked(given)
    if redaction.redact(rule["deny"]) != rule["deny"]:
        raise UsageError(
            "Part of the pattern looks like a secret, and would be redacted. If it is none, put "
            "the character before it in brackets, as in token[=]."
        )
    for name in ("must_fail", "must_pass"):  # The proof must hold for what is stored.
        rule[name] = [redaction.redact(example) for example in rule[name]]
    proof.prove(rule)
    personal = personal or not vault.project.name
    digest = sources.digest(rule | {"personal": personal})
    for known in [] if sharing else listing(vault)["items"]:
        is_waiting = (known["source"], known["status"]) == ("vault", "proposed")
        if is_waiting and sources.digest(known) == digest:
            return dict(known)  # A person need not be asked twice.
    write: Write = {
        "kind": sources.KIND,
        "content": rule["text"],
        "metadata": sources.as_metadata(rule),
        "state": "proposed",
        "topic": "personal" if personal else "",
        "personal": personal,
    }
    write.update(sharing or {})
    return sources.from_entry(vault.entries.write([write])[0])


def _say_listed(page: Json) -> str:
    from kemory.toolsets.rules import briefing

    lines = [
        briefing.line(rule, rule["id"][:8]) + (f" (deny: {rule['deny']!r})" if rule["deny"] else "")
        for rule in page["items"]
    ]
    return notes.wrap([notes.CAUTION, *lines]) if lines else "There are no rules here."


def listing(vault: Vault, *, retired: bool = False) -> Json:
    """List this project's rules, and which are enforced."""
    from kemory.toolsets.rules import sources

    rules, problems = sources.gather(vault.entries, vault.project)
    items = [rule for rule in rules if retired or rule["status"] != "retired"]
    return {"items": items, "problems": problems}


toolset.tools += [
    Tool("kemory_propose_rule", "writes", propose, _say_proposed, shorten=_with_next_step),
    Tool("kemory_list_rules", "reads", listing, _say_listed),
]
