"""Where this copy of kemory came from, and the commands that replace or remove it.

A source is always a URL: the bare name, on a registry, is a different program.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from kemory import paths

Installer = Literal["uv tool", "pipx", "uvx", "uv", "pip"]
Kind = Literal["git", "clone", "folder", "archive", "unknown"]

SEMANTIC_PYTHON = "3.14"  # The newest that onnxruntime has a build for.

_EXTRA_REQUIREMENT = re.compile(r"([\w.-]+).*;.*\bextra\s*==\s*['\"]([\w.-]+)['\"]")


@dataclass(frozen=True)
class Origin:
    installer: Installer  # "uv" and "pip" installed it into an ordinary environment.
    url: str = ""  # Empty if the installer recorded none.
    revision: str = ""  # The branch, tag or commit that was asked for.
    commit: str = ""  # Only for a git URL.
    subdirectory: str = ""
    is_folder: bool = False
    editable: bool = False
    extras: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind:
        if self.commit:
            return "git"
        if self.is_folder:
            return "clone" if (Path(self.place) / ".git").exists() else "folder"
        return "archive" if self.url else "unknown"

    @property
    def place(self) -> str:
        """The source as a person would write it: a path, if it is on this machine."""
        from urllib.request import url2pathname

        parts = urlsplit(self.url)
        return url2pathname(parts.path) if parts.scheme == "file" else self.url

    def address(self, *, pinned: bool = False) -> str:
        """The source as installers take it; `pinned`, at the same commit."""
        url, revision = self.url, self.commit if pinned else self.revision
        if self.commit:
            url = f"git+{url}@{revision}" if revision else f"git+{url}"
        return f"{url}#subdirectory={self.subdirectory}" if self.subdirectory else url

    def requirement(self, url: str) -> str:
        return f"kemory[{','.join(self.extras)}] @ {url}" if self.extras else f"kemory @ {url}"

    @property
    def uv(self) -> str:
        """`make install` keeps uv in the clone, off the PATH, if the machine had none."""
        own = Path(self.place, ".tools", "uv", "bin", "uv")
        return str(own) if self.is_folder and not shutil.which("uv") and own.exists() else "uv"

    def install_command(self) -> str:
        what = [self.requirement(self.address())]
        if self.editable:
            what = [
                "--editable",
                self.place + (f"[{','.join(self.extras)}]" if self.extras else ""),
            ]
        again = ["--reinstall-package", "kemory"]
        match self.installer:
            case "uv tool" | "uvx":
                python = ["--python", SEMANTIC_PYTHON] if "semantic" in self.extras else []
                install = [self.uv, "tool", "install", *python, *again, *what]
                return _with_uv_folders(install, self.installer)
            case "pipx":
                return command_line(["pipx", "install", "--force", *what])
            case "uv":
                return command_line(
                    [self.uv, "pip", "install", "-p", sys.executable, *again, *what]
                )
        return command_line([sys.executable, "-m", "pip", "install", "--force-reinstall", *what])


def find(distribution: metadata.Distribution | None = None) -> Origin:
    this = distribution or metadata.distribution("kemory")
    recorded = json.loads(this.read_text("direct_url.json") or "{}")
    git = recorded.get("vcs_info", {})
    return Origin(
        _installer(this),
        url=recorded.get("url", ""),
        revision=git.get("requested_revision", ""),
        commit=git.get("commit_id", ""),
        subdirectory=recorded.get("subdirectory", ""),
        is_folder="dir_info" in recorded,
        editable=recorded.get("dir_info", {}).get("editable", False),
        extras=tuple(sorted(extras(this))),
    )


def needs_extra(extra: str, feature: str) -> str:
    """What to tell a user who lacks an extra: the command that adds it to those they have."""
    here = find()
    wanted = replace(here, url=here.url or "<clone or git URL>", extras=(*here.extras, extra))
    return f"{feature} needs the {extra} extra. Install it with: {wanted.install_command()}"


def removal_command() -> str:
    """What removes this copy. For a temporary one, the uv tool that `connect` made of it."""
    here = find()
    match here.installer:
        case "uv tool" | "uvx":
            return _with_uv_folders([here.uv, "tool", "uninstall", "kemory"], here.installer)
        case "pipx":
            return "pipx uninstall kemory"
        case "uv":
            return command_line([here.uv, "pip", "uninstall", "-p", sys.executable, "kemory"])
    return command_line([sys.executable, "-m", "pip", "uninstall", "kemory"])


def extras(distribution: metadata.Distribution) -> set[str]:
    """No installer records them, so: those whose packages are all there."""
    site = [str(distribution.locate_file(""))]
    complete: dict[str, bool] = {}
    for match in filter(None, map(_EXTRA_REQUIREMENT.match, distribution.requires or ())):
        present = any(True for _ in metadata.distributions(name=match[1], path=site))
        complete[match[2]] = complete.get(match[2], True) and present
    return {extra for extra in complete if complete[extra]}


def is_in_cache(environment: Path) -> bool:
    # uv tags every environment as a cache, so only the folders above that one count.
    return any((folder / "CACHEDIR.TAG").exists() for folder in environment.resolve().parents)


def own_uv_folders() -> dict[str, str]:
    """Where our uv tool goes if another program, such as kemory 0.19, has the name in uv's."""
    return {"UV_TOOL_DIR": paths.state("tools"), "UV_TOOL_BIN_DIR": paths.state("bin")}


def command_line(argv: list[str]) -> str:
    return subprocess.list2cmdline(argv) if os.name == "nt" else shlex.join(argv)


def _installer(distribution: metadata.Distribution) -> Installer:
    environment = Path(sys.prefix)
    if (environment / "uv-receipt.toml").exists():
        return "uv tool"
    if is_in_cache(environment):
        return "uvx"
    if (environment / "pipx_metadata.json").exists():
        return "pipx"
    return "uv" if (distribution.read_text("INSTALLER") or "").strip() == "uv" else "pip"


def _with_uv_folders(argv: list[str], installer: Installer) -> str:
    """Without them, the command would act on the other program."""
    ours = Path(paths.state("tools", "kemory")).resolve()
    if not (ours.exists() if installer == "uvx" else ours == Path(sys.prefix).resolve()):
        return command_line(argv)
    folders = own_uv_folders().items()
    if os.name == "nt":
        quoted = {name: folder.replace("'", "''") for name, folder in folders}
        return "".join(f"$env:{name}='{quoted[name]}'; " for name in quoted) + command_line(argv)
    return command_line(["env", *(f"{name}={folder}" for name, folder in folders), *argv])
