"""Runs the real coding clients, one prompt at a time, against the scripted model.

The model's address reaches a client through variables and flags (for Gemini CLI, the project's
settings), so the user's files hold only what kemory wrote. Clients keep their real limits on an
MCP server's start.
"""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field

from tests.conftest import KEMORY
from tests.real import codex
from tests.real.model import FINAL_TEXT, ModelServer
from tests.real.programs import system, tool

DUMMY_KEY = "dummy-key"
TIMEOUT = 180
QUIET = {  # No telemetry, update checks or downloads.
    "DO_NOT_TRACK": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "COPILOT_AUTO_UPDATE": "false",
    "COPILOT_OFFLINE": "true",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "npm_config_offline": "true",  # Otherwise OpenCode stalls installing its plugin package.
}


@dataclass
class Run:
    stdout: str
    stderr: str
    requests: list = field(default_factory=list)

    @property
    def turns(self):
        """The agent loop's requests, without side requests such as the one for a title."""
        return [request for request in self.requests if request.tools]


class Machine:
    """A scratch HOME with one repository, and a PATH that leads to the clients but not to us."""

    def __init__(self, home):
        self.home = home
        self.project = home / "project"
        self.command = KEMORY
        programs = home.parent / "programs"
        for folder in (self.project, home / "tmp", programs):
            folder.mkdir(parents=True)
        (programs / "node").symlink_to(system("node"))
        for client in CLIENTS.values():
            program = tool(f"npm/node_modules/.bin/{client.program}")
            (programs / client.program).symlink_to(program.resolve())
        self.env = QUIET | {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": f"{programs}{os.pathsep}{os.defpath}",
            "LANG": "C.UTF-8",
            "KEMORY_EMBEDDING_MODEL": "none",
            "KEMORY_HOOK_TIMEOUT": "60",  # Test machines are busy.
            "PYTHON_KEYRING_BACKEND": os.environ["PYTHON_KEYRING_BACKEND"],
        }
        self.run(system("git"), "init", "--quiet")

    def run(self, *command, env=None):
        """Run a program in the project. It must succeed."""
        # Files, not pipes: a hook's detached child could hold a pipe open after the client exits.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = subprocess.Popen(
                command,
                cwd=self.project,
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(TIMEOUT)
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            out.seek(0)
            err.seek(0)
            run = Run(*(file.read().decode(errors="replace") for file in (out, err)))
        assert process.returncode == 0, f"{command}\n{run.stdout}\n{run.stderr}"
        return run

    def kemory(self, *arguments):
        return json.loads(self.run(self.command, "--output", "json", *arguments).stdout)

    def write(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)

    def connect(self, *hosts):
        """`kemory connect`, and then what it tells the user to do."""
        self.kemory("connect", "--host", ",".join(hosts))
        if "codex" in hosts:
            codex.approve_hooks(self)

    def captured(self):
        """The text of every stored prompt."""
        items = self.kemory("ls", "-n", "user:sessions", "--all-projects")["items"]
        return "\n".join(item["content"] for item in items)

    def ask(self, host, prompt, steps=(), *, resume=False, args=(), **model_options):
        """One prompt, which the client must answer after making every scripted call."""
        client = CLIENTS[host]
        with ModelServer(steps, **{"seconds": client.model_seconds} | model_options) as model:
            options, env = client.prepare(self, model.url)
            last = [*args, *(client.resume if resume else ()), *client.prompt_flag, prompt]
            run = self.run(client.program, *options, *last, env=env)
        run.requests = model.requests
        assert model.pending == [], f"{host} did not offer these tools.\n{run.stderr}"
        assert prompt.startswith("/") or FINAL_TEXT in run.stdout, run.stdout + run.stderr
        return run


def _codex(machine, url):
    # A model that Codex knows would get one JavaScript tool in place of the others.
    options = ["exec", "--model", "scripted"]
    for setting in (
        'sandbox_mode="danger-full-access"',
        'model_provider="scripted"',
        f'model_providers.scripted={{name="scripted",base_url="{url}/v1",env_key="SCRIPTED_KEY"}}',
        "check_for_update_on_startup=false",
        "analytics.enabled=false",
        "features.plugins=false",
    ):
        options += ["-c", setting]
    return options, {"SCRIPTED_KEY": DUMMY_KEY}


def _claude(machine, url):
    allowed = "Bash,mcp__kemory,mcp__plugin_kemory_kemory"
    return ["--allowedTools", allowed, "--permission-mode", "default"], {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "ENABLE_TOOL_SEARCH": "false",  # Otherwise MCP tools are hidden until searched for.
    }


def _gemini(machine, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    (machine.project / ".gemini").mkdir(exist_ok=True)
    (machine.project / ".gemini" / "settings.json").write_text(json.dumps(settings))
    return ["--model", "gemini-2.5-pro", "--yolo"], {
        "GEMINI_API_KEY": DUMMY_KEY,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def _copilot(machine, url):
    return ["--allow-all-tools"], {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
        "COPILOT_MODEL": "scripted",
    }


def _opencode(machine, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
        "models": {"scripted": {"limit": {"context": 200_000, "output": 8_000}}},
    }
    config = {"provider": {"scripted": provider}, "model": "scripted/scripted", "share": "disabled"}
    return ["run"], {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}


@dataclass(frozen=True)
class Client:
    program: str
    prepare: object  # (machine, the model's address) -> options, variables
    resume: tuple = ("--continue",)
    prompt_flag: tuple = ("-p",)
    model_seconds: float = 0


CLIENTS = {  # By host id.
    "claude-code": Client("claude", _claude),
    "codex": Client("codex", _codex, resume=("resume", "--last"), prompt_flag=()),
    "gemini-cli": Client("gemini", _gemini, resume=("--resume", "latest")),
    # Copilot writes its transcript after a tenth of a second of quiet, which real models give it.
    "copilot-cli": Client("copilot", _copilot, model_seconds=0.4),
    "opencode": Client("opencode", _opencode, prompt_flag=()),
}
