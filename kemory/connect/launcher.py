"""The absolute path by which clients start kemory. It outlives upgrades and uv's cache."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path

from kemory import paths
from kemory.connect import origin
from kemory.errors import KemoryError

_SCRIPT = "kemory.exe" if os.name == "nt" else "kemory"
_SCRIPTS_FOLDER = "Scripts" if os.name == "nt" else "bin"
_HOW_TO_INSTALL = "Install it with `uv tool install <clone or git URL>`, then connect again."


@dataclass(frozen=True)
class Launcher:
    path: Path
    requirement: str = ""  # What must be installed before the path works.
    uv_folders: dict[str, str] = field(default_factory=dict)

    def install(self) -> None:
        if self.uv_folders:
            paths.private_folder()
        python = getattr(sys, "_base_executable", sys.executable)
        options = ["--reinstall-package", "kemory", "--compile-bytecode", "--link-mode", "copy"]
        _uv("tool", "install", "--python", python, *options, self.requirement, **self.uv_folders)


def locate() -> Launcher:
    """This copy, or where it will be installed if it runs from a cache. Writes nothing."""
    this = metadata.distribution("kemory")
    script = next((file for file in this.files or () if file.name == _SCRIPT), None)
    if script is None:
        raise KemoryError(f"This copy of kemory has no command to launch. {_HOW_TO_INSTALL}")
    path = Path(str(script.locate())).resolve()
    if not origin.is_in_cache(path.parents[1]):
        return Launcher(path)

    tools, uv_folders = Path(_uv("tool", "dir")), {}
    if _name_is_taken(tools):
        # Another program of this name, such as kemory 0.19, keeps its place.
        uv_folders = origin.own_uv_folders()
        tools = Path(uv_folders["UV_TOOL_DIR"])
    path = tools.resolve() / "kemory" / _SCRIPTS_FOLDER / _SCRIPT
    installed = _installed_in(tools)
    source = origin.find(this)
    kept = origin.extras(installed) if installed else set()
    if (
        installed
        and path.exists()
        and _build(installed) == _build(this)
        and kept >= {*source.extras}
    ):
        return Launcher(path)
    if not source.url:
        raise KemoryError(f"This temporary copy of kemory has no known source. {_HOW_TO_INSTALL}")
    source = replace(source, extras=tuple(sorted({*source.extras, *kept})))
    return Launcher(path, source.requirement(source.address(pinned=True)), uv_folders)


def folder_off_path(launcher: str) -> Path | None:
    """Where the installer linked the command, if a shell does not look there."""
    folder = Path.home() / ".local" / "bin"
    is_linked = (folder / _SCRIPT).resolve() == Path(launcher)
    is_searched = folder.resolve() in (Path(entry).resolve() for entry in os.get_exec_path())
    return folder if is_linked and not is_searched else None


def _name_is_taken(tools: Path) -> bool:
    command = Path(_uv("tool", "dir", "--bin"), _SCRIPT)
    if _installed_in(tools) is None:
        return (tools / "kemory").exists() or os.path.lexists(command)
    # On Windows uv copies the command instead of linking it.
    linked = os.name == "nt" or command.resolve().is_relative_to(tools.resolve())
    return command.exists() and not linked


def _installed_in(tools: Path) -> metadata.Distribution | None:
    environment = tools / "kemory"
    sites = [*environment.glob("lib/*/site-packages"), environment / "Lib" / "site-packages"]
    for found in metadata.distributions(name="kemory", path=[str(site) for site in sites]):
        if any(script.value.startswith("kemory.__main__") for script in found.entry_points):
            return found if found.read_text("direct_url.json") else None
    return None


def _build(distribution: metadata.Distribution) -> dict[str, str]:
    own = (file for file in distribution.files or () if file.parts[0] == "kemory")
    return {str(file): file.hash.value for file in own if file.hash}


def _uv(*arguments: str, **variables: str) -> str:
    uv = os.environ.get("UV") or shutil.which("uv")
    if not uv:
        raise KemoryError(f"This copy of kemory is temporary. {_HOW_TO_INSTALL}")
    done = subprocess.run(
        [uv, "--color", "never", *arguments],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise KemoryError(f"uv could not install kemory, so nothing was connected:\n{done.stderr}")
    return done.stdout.strip()
