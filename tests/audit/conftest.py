import os
import shutil
import subprocess

import pytest

from tests.conftest import REAL_ENVIRONMENT

TOKEN = "ghp_" + "R8kq2LmZ7vXw4TnB9cYd3HsJ6fGp1QaE5uVo"
PASSWORD = "Tr0ub4" + "dorZq9x"


def write(file, content, encoding="utf-8"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode(encoding))
    return file


def holding(folder, *secrets):
    """The files with any of them, also as the index would spell it."""
    needles = [secret[-12:-2].lower().encode() for secret in secrets]
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if any(map(file.read_bytes().lower().count, needles))]


@pytest.fixture
def repo(home, tmp_path):
    os.symlink(shutil.which("git", path=REAL_ENVIRONMENT["PATH"]), tmp_path / "bin" / "git")
    subprocess.run(["git", "init", "-q", home / "repo"], check=True)
    return home / "repo"
