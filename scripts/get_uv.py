"""Put uv in FOLDER/bin, with nothing but this Python and no change outside FOLDER."""

import os
import subprocess
import sys
import urllib.request
import venv
from importlib.util import find_spec
from pathlib import Path

INSTALLER = "https://astral.sh/uv/install.sh"
CONSTRAINTS = Path(__file__).parents[1] / "constraints.txt"


def get_uv(folder: Path) -> None:
    install = ["-m", "pip", "install", "--quiet", "--constraint", str(CONSTRAINTS), "uv"]
    if find_spec("ensurepip"):
        venv.create(folder, with_pip=True, symlinks=True)
        subprocess.run([folder / "bin" / "python", *install], check=True)
    elif find_spec("pip"):
        subprocess.run([sys.executable, *install, "--upgrade", "--target", folder], check=True)
    else:  # Debian's Python comes with neither.
        print(f"No pip here: running {INSTALLER}, which needs curl or wget.", file=sys.stderr)
        with urllib.request.urlopen(INSTALLER, timeout=60) as response:
            script = response.read()
        only_there = {"UV_UNMANAGED_INSTALL": str(folder / "bin")}
        subprocess.run(["sh"], input=script, env=os.environ | only_there, check=True)


if __name__ == "__main__":
    try:
        get_uv(Path(sys.argv[1]).resolve())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not get uv: {error}\nInstall it (https://docs.astral.sh/uv/), then retry.")
