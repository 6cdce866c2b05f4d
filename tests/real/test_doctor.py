"""What doctor says of the real Codex, and completion in real shells."""

import json
import os

from tests.conftest import KEMORY
from tests.real import codex
from tests.real.programs import system


def test_doctor_agrees_with_codex_about_approval(machine):
    def verdicts():
        checks = {check["check"]: check for check in machine.kemory("doctor")["checks"]}
        own = {hook["trustStatus"] for hook in codex.hooks(machine)}
        return checks["hook approval: codex"]["status"], own

    machine.kemory("connect", "--host", "codex")
    assert verdicts() == ("fail", {"untrusted"})
    codex.approve_hooks(machine)
    assert verdicts() == ("pass", {"trusted"})

    file = machine.home / ".codex/hooks.json"
    config = json.loads(file.read_text())
    config["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 11
    file.write_text(json.dumps(config))
    assert verdicts() == ("fail", {"trusted", "modified"})


def test_fish_and_zsh_complete(machine):
    env = {"PATH": f"{KEMORY.parent}:{os.defpath}"}
    fish = "kemory completion fish | source; complete -C 'kemory --env prod doc'"
    assert machine.run(system("fish"), "-c", fish, env=env).stdout.startswith("doctor\t")
    zsh = """autoload -U compinit; compinit -u; eval "$(kemory completion zsh)"
        _arguments() { print -r -- "$@" }  # It works only inside the line editor.
        words=(kemory --env prod doc); CURRENT=4; $_comps[kemory]"""
    assert '"doctor":' in machine.run(system("zsh"), "-fc", zsh, env=env).stdout
