import json
import uuid


class Chat:
    """A Claude Code session: its transcript, and the hooks that the client would run."""

    def __init__(self, kemory, folder, cwd, arguments=()):
        self.kemory, self.cwd, self.arguments = kemory, cwd, arguments
        self.id = str(uuid.uuid4())
        self.path = folder / f"{self.id}.jsonl"

    def say(self, *prompts):
        for prompt in prompts:
            self.log({"type": "user", "message": {"role": "user", "content": prompt}})
            self.log({"type": "assistant", "message": {"role": "assistant", "content": "Done."}})
        return self

    def log(self, row):
        with self.path.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def payload(self, **fields):
        return {"session_id": self.id, "transcript_path": self.path, "cwd": self.cwd, **fields}

    def start(self, source="startup", **how):
        payload = self.payload(hook_event_name="SessionStart", source=source)
        out = self.kemory.hook("session-start", payload, *self.arguments, **how)
        return json.loads(out)["hookSpecificOutput"]["additionalContext"] if out else ""

    def stop(self, event="Stop", **how):
        payload = self.payload(hook_event_name=event)
        assert self.kemory.hook("capture", payload, *self.arguments, **how) == ""
