"""How each client describes a tool call, and how it wants one denied."""

from kemory import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event
    from kemory.vault.interface import Json

_SHELL_TOOLS = (
    *("bash", "powershell", "shell", "monitor", "terminal", "exec", "execute", "exec_command"),
    *("execute_command", "run_command", "run_commands", "run_in_terminal", "run_shell_command"),
    *("run_terminal_command", "write_bash", "write_powershell"),
)
_EDIT_WORDS = ("edit", "write", "create", "replace", "patch", "insert", "delete")
_COMMAND_KEYS = ("command", "commands", "cmd", "CommandLine", "input")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_PATCH_KEYS = ("command", "input", "patch", "patchText")
_PATCH_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")

_DECISIONS = {
    **dict.fromkeys(("antigravity", "gemini-cli", "grok", "vibe"), "deny"),
    **dict.fromkeys(("devin", "goose", "hermes"), "block"),
}
_SHOW_WARNINGS = ("claude-code", "codex", "gemini-cli")


class Call:
    def __init__(self, commands: list[str], paths: list[str], folder: str = "") -> None:
        self.commands, self.paths, self.folder = commands, paths, folder


def read_call(event: Event) -> Call:
    name, arguments = _tool(event.payload)
    folder = next(iter(_texts(arguments, "workdir", "dir_path")), "")
    if name.rpartition(".")[2].rpartition("developer__")[2] in _SHELL_TOOLS:
        if isinstance(argv := arguments.get("command"), list):
            arguments = {"command": " ".join(map(str, argv))}
        commands = _texts(arguments, *_COMMAND_KEYS)
        # Codex also applies a patch that is given to its shell.
        return Call(commands, _patched([one for one in commands if "apply_patch" in one]), folder)
    is_edit = any(word in name for word in _EDIT_WORDS) and arguments.get("command") != "view"
    if not is_edit or name.startswith("mcp_"):
        return Call([], [])
    paths = _texts(arguments, *_PATH_KEYS) + _patched(_texts(arguments, *_PATCH_KEYS))
    return Call([], paths, folder)


def deny(reason: str, event: Event) -> str:
    flat = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    reply: Json = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **flat}}
    if event.dialect.asks_once:  # Our own plugin, which takes plain text.
        return reason + "\n"
    if event.agent in _DECISIONS:
        reply = {"decision": _DECISIONS[event.agent], "reason": reason}
    elif event.agent == "copilot":  # VS Code names the event, and reads the nested form.
        reply = flat | reply if event.name else flat
    elif event.agent == "cursor":
        reply = {"permission": "deny", "user_message": reason, "agent_message": reason}
    elif event.agent == "cline":
        reply = {"cancel": True, "errorMessage": reason}
    return quick_json.dumps(reply) + "\n"


def stand_back(event: Event, warning: str) -> str:
    """Leave the call to the client. The user is shown the warning, if the client has a way."""
    if warning and event.agent in _SHOW_WARNINGS:
        return quick_json.dumps({"systemMessage": f"kemory: {warning}"}) + "\n"
    # Antigravity requires a decision, and there `allow` leaves the call to its usual policy.
    return '{"decision": "allow"}\n' if event.agent == "antigravity" else ""


def _tool(payload: Json) -> tuple[str, Json]:
    """The tool's name in lower case, and its arguments."""
    nested = (payload.get(key) for key in ("preToolUse", "toolCall"))
    call = next((one for one in nested if one and isinstance(one, dict)), payload)
    name = next(iter(_texts(call, "tool_name", "toolName", "name")), "").lower()
    if not name:
        return "shell", call  # Cursor's event for commands names no tool.
    keys = ("tool_input", "toolInput", "toolArgs", "parameters", "args")
    arguments: object = next((call[key] for key in keys if key in call), {})
    return name, _as_object(arguments)


def _as_object(arguments: object) -> Json:
    """Arguments may be an object, an object written as text, or the tool's bare input."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        try:
            return dict(quick_json.loads(arguments))
        except ValueError, RecursionError:
            pass  # A shell's `{ a; b; }` starts the same way.
    return arguments if isinstance(arguments, dict) else {"command": arguments}


def _texts(arguments: Json, *keys: str) -> list[str]:
    values = (arguments.get(key) for key in keys)
    listed = (one for value in values for one in (value if isinstance(value, list) else [value]))
    return [one for one in listed if one and isinstance(one, str)]


def _patched(patches: list[str]) -> list[str]:
    lines = (line.strip() for patch in patches for line in patch.split("\n"))
    return [line.partition(":")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS)]
