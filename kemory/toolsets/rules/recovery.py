"""What can still be trusted in a damaged file of verified rules."""

import json
import re
from contextlib import suppress

from kemory import text
from kemory.toolsets.rules import sources, verified


def of(path: str, written: str) -> verified.Verified:
    """Each rule that is whole, and still what the user was shown."""
    rules = []
    for start in re.finditer(r'\{\s*"(?!rules")', written):
        with suppress(ValueError, RecursionError):
            rule, end = json.JSONDecoder().raw_decode(written, start.start())
            is_intact = "\ufffd" not in written[start.start() : end] and verified.is_whole(rule)
            if is_intact and rule["digest"] == sources.digest(rule):
                rules.append(rule)
    retired = re.findall(r'"([0-9a-f-]{36})"', "".join(re.split(r'"retired"\s*:', written)[1:]))
    effect = "no rule blocks"
    if rules:
        effect = f"rules may be missing: {text.count(len(rules), 'is', 'are')} still in force"
    advice = "Run `kemory doctor --fix`, then verify any missing rule again."
    return verified.Verified(rules, retired, f"{path} is damaged, so {effect}. {advice}")
