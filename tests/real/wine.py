"""A Windows user, in Wine: real Windows Python, with kemory installed from its wheel."""

import contextlib
import json
import shlex
import shutil
import subprocess
from pathlib import Path

from uv import find_uv_bin

from tests.real.programs import POWERSHELL_SETTINGS, ROOT, system, tool

USER = "Zoë O'Brien"
PROFILE = rf"C:\users\{USER}"
PYTHON = rf"{PROFILE}\tool\Scripts\python.exe"
KEMORY = rf"{PROFILE}\tool\Scripts\kemory.exe"
WINE, WINESERVER = Path("/usr/lib/wine/wine64"), Path("/usr/lib/wine/wineserver")
# Neither shell's Windows build works in Wine 8. Their Linux builds parse the lines instead, and
# find a script that starts kemory.exe under that program's exact Windows path.
FIND_WINDOWS_PATHS = "Set-Alias $env:WINDOWS_PATH start-kemory; "
# Wine 8 aborts in these two. Python has its own way to do without each.
AVOID_WINE_GAPS = (
    "import sys, _winapi; vars(_winapi).pop('CopyFile2', 0); sys.modules['_wmi'] = None"
)


def _with_fixed_addresses(*command):
    """Linux may put a heap on the page that Windows keeps at 0x7ffe0000, and Wine then exits."""
    return [system("setarch"), "--addr-no-randomize", *command]


class Windows:
    def __init__(self, folder):
        assert WINE.exists(), f"{WINE} is missing: run .ci/install-tools."
        self.folder = folder
        self.home = folder / "prefix" / "drive_c" / "users" / USER
        self.env = {
            "HOME": str(folder),
            "USER": USER,
            "LANG": "C.UTF-8",  # For Wine's file names. Windows programs get code page 1252.
            "PATH": str(folder / "bin"),
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "fixme-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
            "KEMORY_HOOK_TIMEOUT": "60",
            "KEMORY_EMBEDDING_MODEL": "none",
        }

    @contextlib.contextmanager
    def running(self):
        """Wine's server opens its programs' sockets, so it must start in the test's network."""
        self.home.mkdir(parents=True, exist_ok=True)
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        how = {"env": self.env, "timeout": 120, **silent}
        subprocess.run([WINESERVER, "--persistent"], check=True, **how)
        try:
            subprocess.run(_with_fixed_addresses(WINE, "winecfg", "-v", "win10"), check=True, **how)
            yield
        finally:
            subprocess.run([WINESERVER, "--kill"], **how)  # Only this prefix's.
            subprocess.run([WINESERVER, "--wait"], **how)

    def install(self, install_packages):
        uv, site = find_uv_bin(), self.home / "tool" / "Lib" / "site-packages"
        python = tool("python-windows/python.exe")
        make_venv = f"{AVOID_WINE_GAPS}; import venv; venv.create(sys.argv[1])"
        self.run(python, "-c", make_venv, rf"{PROFILE}\tool")
        (site / "wine.pth").write_text(AVOID_WINE_GAPS)
        install_packages(uv, "build", "--quiet", "--wheel", "--out-dir", self.home, ROOT)
        [wheel] = self.home.glob("*.whl")
        install = [uv, "pip", "install", "--quiet", "--target", site, "--link-mode", "copy"]
        install += ["--python-platform", "windows", "--python", tool("python-3.14/bin/python")]
        pins = ["--constraints", ROOT / "constraints.txt"]
        install_packages(*install, "--compile-bytecode", *pins, wheel, "pip")
        # Later builds need bcryptprimitives.dll, which Windows has and Wine 8 lacks.
        install_packages(*install, "--no-deps", "cryptography==42.0.8")
        # Only an installer that runs on Windows makes kemory.exe.
        for installed in site.glob("kemory*"):
            shutil.rmtree(installed)
        self.run(PYTHON, "-m", "pip", "install", "--no-index", "--no-deps", wheel.name)
        (self.folder / "bin").mkdir()
        for name in (KEMORY, "start-kemory"):
            script = self.folder / "bin" / name
            script.write_text(f'#!/bin/sh\nexec {WINE} {shlex.quote(KEMORY)} "$@"\n')
            script.chmod(0o755)

    def start(self, *command, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = _with_fixed_addresses(*command)
        return subprocess.Popen(command, cwd=self.home, env=self.env | (env or {}), **pipes)

    def finish(self, process, stdin="", status=0):
        """Its stdout, which must be UTF-8. With another `status`, its stderr."""
        out, errors = map(bytes.decode, process.communicate(stdin.encode(), timeout=120))
        report = f"{process.args} exited with {process.returncode}: {out}{errors}"
        assert process.returncode == status and "Traceback" not in errors, report
        return errors if status else out

    def run(self, *command, stdin="", status=0, env=None):
        return self.finish(self.start(WINE, *command, env=env), stdin, status)

    def kemory(self, *arguments, **how):
        return self.run(KEMORY, *arguments, **how)

    def json(self, *arguments):
        return json.loads(self.kemory("--output", "json", *arguments))

    def shell(self, name, line, stdin):
        if name == "sh":
            return self.finish(self.start("/bin/sh", "-c", line), stdin)
        pwsh = [
            tool("powershell/powershell/pwsh"),
            "-NoProfile",
            "-Command",
            FIND_WINDOWS_PATHS + line,
        ]
        env = POWERSHELL_SETTINGS | {"WINDOWS_PATH": KEMORY}
        return self.finish(self.start(*pwsh, env=env), stdin)
