"""What a client tells a hook, under one set of names."""

import _thread
import os

from kemory import project, quick_json, text
from kemory.errors import UsageError
from kemory.hook import callers, dialects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment
    from kemory.hook.sessions import Session
    from kemory.vault.interface import Json

MAX_PAYLOAD_BYTES = 64 << 20
_PIPE_BYTES = 1 << 16  # What a pipe holds. Asking for more maps fresh memory for each read.
_END_OF_TURN = ("stop", "afteragent", "agentstop", "post_agent", "post_cascade_response")
_NAME = ("hook_event_name", "hookEventName", "hookName", "agent_action_name", "event")
_SESSION = (
    *("conversation_id", "conversationId", "session_id", "sessionId"),
    *("taskId", "trajectory_id"),
)
_FOLDER = ("cwd", "workspace_roots", "workspaceRoots", "workspacePaths", "working_dir")


class Event:
    def __init__(
        self,
        environment: Environment,
        agent: str,
        payload: Json,
        options: dict[str, str],
        kind: str = "",
    ) -> None:
        self.environment = environment
        self.kind = kind
        self.named_agent, self.options = agent, options
        self.agent = callers.identify(agent, payload)
        self.dialect = dialects.DIALECTS[self.agent]
        self.payload = payload
        self.name = options.get("event") or self.field(*_NAME)
        self.session_id = (options.get("session-id") or self.field(*_SESSION))[:200]
        self.transcript = os.path.expanduser(options.get("transcript") or self._transcript())
        self.folder = text.well_formed(os.path.abspath(self.field(*_FOLDER)))
        # A repository's settings, even broken ones, have no say in what the guard blocks.
        self.project = project.find(self.field(*_FOLDER) or None, with_settings=kind != "guard")
        self.reply_if_late = ""  # What to print if the hook runs out of time.
        self.session: Session | None = None  # See `anchor.session_of`.
        # Taken for good by whoever answers for the payload's prompts: the hook, or `later.py`.
        self.custody = _thread.allocate_lock()

    @property
    def opens_a_session(self) -> bool:
        """Whether a session is started, resumed or cleared, and not just going on."""
        return self.kind == "session-start" and self.field("source") != "compact"

    @property
    def is_subagent(self) -> bool:
        return bool(self.field("agent_id", "agentId"))

    @property
    def prompt(self) -> str:
        """What the person typed for this turn, not yet redacted. Empty if the event has none."""
        from kemory.hook import prompts

        return text.well_formed(prompts.typed_in(self.payload))

    @property
    def captures_payload(self) -> bool:
        """Whether this hook stores what it is handed, of which no transcript has a copy."""
        if self.kind == "prompt":
            return self.dialect.captures_at_prompt
        return self.kind == "capture" and (not self.transcript or "prompts" in self.payload)

    @property
    def ends_a_turn(self) -> bool:
        """Whether more of this session is expected to follow."""
        return self.name.lower() in _END_OF_TURN

    def field(self, *names: str) -> str:
        """The first of these fields that holds text. Of a list, its first item."""
        for name in names:
            value = self.payload.get(name)
            if isinstance(value, list) and value:
                value = value[0]
            if isinstance(value, str) and value:
                return text.well_formed(value)
        return ""

    def _transcript(self) -> str:
        if self.dialect.captures_at_prompt:
            return ""  # Reading one as well would store each prompt twice.
        path = self.field("transcript_path", "transcriptPath")
        if path or self.agent != "copilot" or not self.session_id:
            return path
        home = os.environ.get("COPILOT_HOME") or os.path.join("~", ".copilot")
        return os.path.join(home, "session-state", self.session_id, "events.jsonl")


def read_payload() -> Json:
    """The JSON object on stdin, as soon as it is whole: some clients never close the pipe."""
    received = bytearray()
    while not os.isatty(0) and (chunk := os.read(0, _PIPE_BYTES)):
        received += chunk
        if len(received) > MAX_PAYLOAD_BYTES:
            raise UsageError(f"the input is longer than {MAX_PAYLOAD_BYTES:,} bytes")
        if chunk.rstrip().endswith(b"}"):
            try:
                return _parse(received)
            except ValueError:
                continue
    return _parse(received)


def _parse(received: bytearray) -> Json:
    # Cursor on Windows sends one byte-order mark or two.
    written = received.decode(errors="replace").lstrip("\ufeff")
    payload = quick_json.loads(written) if written and not written.isspace() else {}
    if not isinstance(payload, dict):
        raise UsageError("the input is not a JSON object")
    return payload
