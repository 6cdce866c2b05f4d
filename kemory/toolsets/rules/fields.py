"""What a rule is made of. A vault or a repository may hold anything, so each is checked."""

from kemory.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Json

MAX_CHARACTERS = 1000
MAX_EXAMPLES = 20
TARGETS = ("both", "command", "path")
NAMES = ("text", "deny", "on", "must_fail", "must_pass")


def checked(given: Json) -> Json:
    rule: Json = {"text": "", "deny": "", "on": "both", "must_fail": [], "must_pass": []} | {
        name: given[name] for name in NAMES if given.get(name) is not None
    }
    for name in ("must_fail", "must_pass"):
        if not isinstance(rule[name], list) or len(rule[name]) > MAX_EXAMPLES:
            raise UsageError(f"{name} must be a list of at most {MAX_EXAMPLES} examples.")
    for name in NAMES:
        for value in rule[name] if name.startswith("must") else [rule[name]]:
            if not isinstance(value, str) or len(value) > MAX_CHARACTERS:
                raise UsageError(
                    f"A rule's {name} must be text of at most {MAX_CHARACTERS:,} characters."
                )
    if not rule["text"].strip():
        raise UsageError("A rule needs text: say what to avoid, and why.")
    rule["on"] = rule["on"].strip().lower()
    if rule["on"] not in TARGETS:
        raise UsageError(f"on must be one of: {', '.join(TARGETS)}. It is {rule['on'][:40]!r}.")
    return rule
