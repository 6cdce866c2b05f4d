"""The `rules` toolset. Agents propose and read; `review.py` is for people alone."""

from typing import Annotated, Literal

from kemory import redaction
from kemory.errors import UsageError
from kemory.toolsets import notes
from kemory.toolsets.rules import briefing, fields, proof, sources
from kemory.toolsets.tool import Toolset
from kemory.vault.interface import Json, Vault, Write

toolset = Toolset(
    "rules",
    "When the user forbids something for good, propose a rule. Only they can verify it.",
)


def _say_proposed(rule: Json) -> str:
    return (
        f"Proposed as {rule['id']}. It blocks nothing unless the user runs "
        f"`kemory rules verify {rule['id'][:8]}` in their own terminal."
    )


@toolset.tool("kemory_propose_rule", "writes", _say_proposed)
def propose(
    vault: Vault,
    text: Annotated[str, "The rule and its reason."],
    *,
    deny: Annotated[str | None, "Python regex, searched for. No back-references."] = None,
    on: Annotated[
        Literal["both", "command", "path"], "A shell command, or an edited file's relative path."
    ] = "both",
    must_fail: Annotated[list[str] | None, "Examples that deny must match."] = None,
    must_pass: Annotated[list[str] | None, "Examples that it must not."] = None,
    personal: bool = False,
    sharing: Write | None = None,
) -> Json:
    """Propose a rule for all of the user's clients: advice or, with deny and both kinds of
    example, a block once the user verifies it."""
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
    lines = [
        briefing.line(rule, rule["id"][:8]) + (f" (deny: {rule['deny']!r})" if rule["deny"] else "")
        for rule in page["items"]
    ]
    return notes.wrap([notes.CAUTION, *lines]) if lines else "There are no rules here."


@toolset.tool("kemory_list_rules", "reads", _say_listed)
def listing(vault: Vault, *, retired: bool = False) -> Json:
    """List this project's rules, and which are enforced."""
    rules, problems = sources.gather(vault.entries, vault.project)
    items = [rule for rule in rules if retired or rule["status"] != "retired"]
    return {"items": items, "problems": problems}
