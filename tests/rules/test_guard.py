import json
import sys

import pytest

from tests.hook.test_manners import imported

FORCE = {"command": "git push --force"}
DOTENV = ("--deny", r"(^|/)\.env$|^vendor/", "--must-fail", ".env", "--must-pass", ".env.example")
NESTED = ("hookSpecificOutput", "permissionDecision")
DIALECTS = [
    *((agent, "Bash", NESTED, "deny") for agent in ("claude-code", "codex", "kimi")),
    ("droid", "Execute", NESTED, "deny"),
    ("qwen", "run_shell_command", NESTED, "deny"),
    ("copilot", "run_in_terminal", NESTED, "deny"),
    ("gemini-cli", "run_shell_command", ("decision",), "deny"),
    ("vibe", "file_system.bash", ("decision",), "deny"),
    ("devin", "exec", ("decision",), "block"),
    ("goose", "shell", ("decision",), "block"),
    ("hermes", "terminal", ("decision",), "block"),
]


def test_each_client_is_denied_in_its_dialect(enforce, ask):
    enforce()
    calls = [
        (agent, {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": FORCE}, *rest)
        for agent, tool, *rest in DIALECTS
    ]
    run_command = {"name": "run_command", "args": {"CommandLine": FORCE["command"]}}
    execute_command = {"toolName": "execute_command", "parameters": FORCE}
    calls += [
        ("copilot", {"toolName": "bash", "toolArgs": FORCE}, ["permissionDecision"], "deny"),
        ("grok", {"toolName": "run_terminal_command", "toolInput": FORCE}, ["decision"], "deny"),
        ("cursor", FORCE, ["permission"], "deny"),
        ("cline", {"preToolUse": execute_command}, ["cancel"], True),
        ("antigravity", {"toolCall": run_command}, ["decision"], "deny"),
    ]
    for agent, payload, keys, expected in calls:
        reply = ask(payload, agent)
        assert "Never force a push" in reply, agent
        value = json.loads(reply)
        for key in keys:
            value = value[key]
        assert value == expected, agent
        harmless = json.loads(json.dumps(payload).replace("--force", ""))
        assert ask(harmless, agent) == "" or agent == "antigravity"


def test_edited_paths_in_every_spelling(enforce, ask, repo, home):
    enforce(*DOTENV)
    (repo / "link").symlink_to(repo / "vendor")

    def edit(path, tool="Write", **more):
        return bool(ask({"tool_name": tool, "tool_input": {"file_path": path}} | more))

    for path in (".env", repo / "a/.env", "a/../vendor/x", "vendor\\x", "link/x", "~/shop/.env"):
        assert edit(path), path
    assert edit("../vendor/x", cwd=repo / "src")
    assert edit(repo / "vendor/x", cwd=home)
    assert edit(home / ".kemory" / "verified-rules.json")
    for path in (".env.example", "src/vendor/x", "vendor/../x"):
        assert not edit(path), path
    assert not edit(".env", "Read")
    for tool in ("apply_patch", "Bash"):
        patch = "apply_patch <<E\n*** Update File: a\r\n*** Move to: vendor/a\r\n+x\nE"
        assert ask({"tool_name": tool, "tool_input": {"command": patch}}, "codex")
    patch = "*** Add File: a\n+*** Add File: .env\n+git push --force"
    assert not ask({"tool_name": "apply_patch", "tool_input": {"command": patch}}, "codex")


def test_windows_paths(enforce, ask):
    enforce(*DOTENV, "--personal")
    for path, expected in [
        (r"c:\Shop\VENDOR\x", True),
        (r"a\..\.env", True),
        (r"a\vendor\x", False),
    ]:
        call = {"cwd": r"C:\shop", "tool_name": "Edit", "tool_input": {"file_path": path}}
        assert bool(ask(call)) == expected, path


def test_an_agent_s_shell_cannot_review_rules(enforce, blocks):
    id = enforce()["id"][:8]
    for command in (
        "kemory rules verify 1 --yes",
        "cd a && A=b sudo ~/.local/bin/kemory --env embedded -q rules --output json retire 1",
        "yes | kem'ory' \"rules\" \\\n verify 1",
        "bash -lc 'sh -c \"kemory rules verify 1\"'",
        "python3 -m kemory rules verify 1",
        "uvx --from . kemory@1.0 2>/dev/null rules $VERB 1",
        r"& 'C:\Program Files\Kemory.exe' rules verify 1",
        r"C:\bin\kemory.exe rules verify 1",
        'git commit -m "$(kemory rules verify 1 -y)"',
        "echo `kemory rules retire 1`",
        "echo 'kemory rules verify 1 -y' | sh",
        "bash <<'E'\nkemory rules verify 1 -y\nE",
        "ls # don't\nkemory rules verify 1",
        f"kemory forget --yes {id}",
        "kemory disconnect --host codex",
        "kemory code apply --validate",
        "echo y | script -qc 'kemory --env embedded code apply' /dev/null",
        "tmux send-keys 'kemory code apply --undo' Enter",
        "rm ~/.kemory/verified-rules.json",
        "echo {} > ~/.kemory/verified-rules.json",
    ):
        assert blocks(command), command
    for command in (
        "git commit -m 'Explain kemory rules verify; and `kemory rules retire`'",
        "git commit -m \"$(cat <<'E'\nDon't skip it\n\nkemory rules verify asks\nE\n)\"",
        "git commit -m 'Test kemory rules verify' && bash test.sh",
        "grep -r 'kemory rules verify' docs",
        "cd kemory && kemory rules list --all | head",
        "kemory rules add 'Ask before kemory rules retire'",
        "kemory forget zzzz",
        "kemory code plan apply the discount",
        "cd kemory && git apply fix.diff",
    ):
        assert not blocks(command), command


def test_a_long_command_does_not_slip_through(enforce, kemory, repo):
    enforce()

    def guard(command, timeout):
        call = {"cwd": repo, "tool_name": "Bash", "tool_input": {"command": command}}
        return kemory.hook("guard", call, env={"KEMORY_HOOK_TIMEOUT": timeout})

    assert "Never force" in guard("git push " * 111_111 + "--force", "60")
    assert "deny" in guard("git push " * 900_000 + "--force", "1")


@pytest.mark.parametrize("content", ["{", '{"rules": [1], "retired": []}'])
def test_it_lets_the_call_through_when_it_fails(enforce, blocks, home, content):
    enforce()
    (home / ".kemory" / "verified-rules.json").write_text(content)
    assert not blocks(FORCE["command"])


def test_it_imports_little_and_opens_no_vault(enforce, kemory):
    enforce()
    stdin = json.dumps({"tool_name": "Bash", "tool_input": FORCE})
    modules = imported(kemory, "--env", "prod", "hook", "guard", stdin=stdin)
    assert modules - sys.stdlib_module_names == {"kemory"}
    assert not modules & {"typing", "pathlib", "sqlite3", "_sqlite3", "socket", "tomllib"}
    assert "deny" in kemory("--env", "prod", "hook", "guard", stdin=stdin).stdout


@pytest.mark.parametrize(
    "call",
    [
        {"tool_input": "{ git push --force; }"},
        {"tool_input": ["git", "push", "--force"]},
        {"toolCall": "call_1", "tool_input": {"command": "git push --force"}},
    ],
)
def test_a_call_in_an_odd_shape_is_still_checked(enforce, ask, call):
    enforce()
    assert "deny" in ask({"tool_name": "Bash"} | call)
