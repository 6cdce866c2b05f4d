"""Real source trees at pinned versions, fetched once into .tools by the usual package tools."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness import ROOT

FOLDER = ROOT / ".tools" / "repositories"


def fetch(tool, name, version, root, omit):
    """The package's folder `root`, without the generated folders in `omit`."""
    tree = FOLDER / f"{name}-{version}".replace("/", "-")
    if tree.exists():
        return tree
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        how = {"cwd": scratch, "check": True, "stdout": subprocess.DEVNULL}
        subprocess.run(download_command(tool, name, version), **how)
        [archive] = Path(scratch).iterdir()
        unpack = ["dpkg", "-x", archive, "."] if tool == "apt" else ["tar", "-xf", archive]
        subprocess.run(unpack, **how)
        for folder in omit:
            shutil.rmtree(Path(scratch, root, folder))
        Path(scratch, root).rename(tree)
    return tree


def download_command(tool, name, version):
    # The development environment has no pip; the Python that it was made from does.
    pip = [Path(sys.base_prefix, "bin", "python3"), "-m", "pip"]
    return {
        "pip": [*pip, "download", "--no-deps", "--no-binary", name, f"{name}=={version}"],
        "npm": ["npm", "pack", "--silent", f"{name}@{version}"],
        "apt": ["apt-get", "download", f"{name}={version}"],
    }[tool]
