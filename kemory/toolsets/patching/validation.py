"""The project's own test command, found before the patch is applied. The model has no say in it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from kemory.errors import UsageError

_NODE = r'"test"\s*:\s*"(?!echo \\"Error: no test)'
# The first whose file holds its pattern.
_KNOWN = [
    ("Makefile", r"(?m)^test\s*:(?!=)", "make test"),
    ("package.json", _NODE, "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pom.xml", "", "mvn test"),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "pytest", "pytest"),
    ("setup.cfg", "pytest", "pytest"),
    ("tox.ini", "pytest", "pytest"),
    ("conftest.py", "", "pytest"),
    ("tests/conftest.py", "", "pytest"),
]


def command(root: Path) -> str:
    for name, pattern, found in _KNOWN:
        path = root / name
        if path.is_file() and re.search(pattern, path.read_text("utf-8-sig", "replace")):
            own = Path(".venv", "Scripts" if os.name == "nt" else "bin", found)
            is_in_venv = any((root / f"{own}{suffix}").is_file() for suffix in ("", ".exe"))
            return str(own) if is_in_venv else found
    raise UsageError("No test command was found in this repository. Give it with --test-command.")


def run(root: Path, shell_line: str) -> int:
    """Its output goes to stderr, which leaves stdout to the command's own result."""
    done = subprocess.run(
        shell_line, shell=True, cwd=root, stdin=subprocess.DEVNULL, stdout=sys.stderr
    )
    return done.returncode
