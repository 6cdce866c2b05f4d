"""Where `.ci/install-tools` put the real programs. A missing one fails the test."""

import shutil
import sys
from pathlib import Path

from tests.conftest import REAL_ENVIRONMENT

ROOT = Path(__file__).parents[2]
TOOLS = Path(REAL_ENVIRONMENT.get("KEMORY_TEST_TOOLS") or ROOT / ".tools").absolute()
THIS_PYTHON = {"UV_PYTHON": sys._base_executable, "UV_PYTHON_DOWNLOADS": "never"}
POWERSHELL_SETTINGS = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}


def tool(path):
    """A file or folder among the tools, such as `original/bin/kemory`."""
    assert (TOOLS / path).exists(), f"{TOOLS / path} is missing: run .ci/install-tools."
    return TOOLS / path


def system(name):
    """A program on the machine's own PATH."""
    found = shutil.which(name, path=REAL_ENVIRONMENT["PATH"])
    assert found, f"{name} is missing: run .ci/install-tools."
    return Path(found)
