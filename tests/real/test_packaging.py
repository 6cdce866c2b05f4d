"""What a release holds, and the two install scripts run for real."""

import contextlib
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import pytest

from kemory import __version__
from tests.real.programs import POWERSHELL_SETTINGS, ROOT, tool
from tests.real.test_install import UV, clone, uv_settings  # noqa: F401

WHEEL = f"kemory-{__version__}-py3-none-any.whl"


@pytest.fixture
def tree(request):
    return request.getfixturevalue("clone")


@pytest.fixture
def user(request, machine):
    """Runs a command as a user who has uv, and our dependencies in its cache."""
    env = request.getfixturevalue("uv_settings") | POWERSHELL_SETTINGS
    env |= {"HOME": str(machine.home), "PATH": f"{Path(UV).parent}:/usr/bin:/bin", "NO_COLOR": "1"}
    env["KEMORY_EMBEDDING_MODEL"] = "none"

    def run(*command, cwd=machine.home, **more):
        how = {"capture_output": True, "text": True, "timeout": 120, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, cwd=cwd, env=env | {"LANG": "C.UTF-8"} | more, **how)

    return run


@contextlib.contextmanager
def served(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def release(folder, url, tag=f"v{__version__}"):
    command = [sys.executable, ROOT / "packaging" / "release.py", folder, tag, url]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_sdist_builds_a_whole_wheel_and_neither_holds_stray_files(tree, user, machine):
    sources = {
        path.relative_to(tree).as_posix()
        for folder in ("kemory", "hosts", "hooks")
        for path in (tree / folder).rglob("*")
        if path.is_file()
    }
    for stray in (".env", "notes.txt", "kemory/__pycache__/a.pyc", "hooks/node_modules/a.js"):
        (tree / stray).parent.mkdir(exist_ok=True)
        (tree / stray).write_text("stray")

    built = user("make", "dist", cwd=tree)

    assert "from source distribution" in built.stderr and built.returncode == 0, built.stderr
    with tarfile.open(tree / "dist" / f"kemory-{__version__}.tar.gz") as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert {name for name in names - sources if not name.endswith((".md", ".svg"))} == {
        *("pyproject.toml", "constraints.txt", "LICENSE", "PKG-INFO", ".gitignore")
    }
    with zipfile.ZipFile(tree / "dist" / WHEEL) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert {name.removeprefix("kemory/shipped/") for name in names} == sources
    assert user(UV, "tool", "install", tree / "dist" / WHEEL).returncode == 0
    assert user(machine.home / ".local/bin/kemory", "connect", "--host", "cursor").returncode == 0
    assert "session-start" in (machine.home / ".cursor" / "hooks.json").read_text()

    assert "kemory/__init__.py says" in release(tree / "dist", "http://127.0.0.1", "v0").stderr
    assert release(tree / "dist", "http://127.0.0.1").returncode == 0
    assert user("sha256sum", "--check", "SHA256SUMS", cwd=tree / "dist").stdout.count(": OK") == 4


@pytest.mark.parametrize("script", ["install.sh", "install.ps1"])
def test_install_scripts_install_our_build_and_nothing_unverified(
    script, tree, user, machine, tmp_path, install_packages
):
    is_sh = script == "install.sh"
    shell = ["sh"] if is_sh else [tool("powershell/powershell/pwsh"), "-NoProfile", "-File"]
    checksum_flag = "--sha256" if is_sh else "-Sha256"
    command = machine.home / ".local" / "bin" / "kemory"
    published = shutil.move(tree / "dist", tmp_path / "Zoë's downloads")
    wheel = published / WHEEL

    def install(*arguments, folder=tree / "packaging", **env):
        return user(*shell, folder / script, *arguments, **env)

    def assert_refused(done, reason):
        assert done.returncode and reason in done.stderr, done.stderr
        assert not command.exists()

    def assert_installed(done):
        assert done.returncode == 0, done.stderr
        assert f"kemory, version {__version__}" in done.stdout and str(command) in done.stdout
        assert user(UV, "tool", "uninstall", "kemory").returncode == 0

    assert_refused(install(), "Say what to install")
    assert_refused(install("kemory"), "not a clone")
    assert_refused(install(tree, PATH=str(tmp_path / "bin") + ":/usr/bin"), "uv is needed")
    assert_refused(install(wheel), "No checksum")
    assert_refused(install(wheel, checksum_flag, "0" * 64), "does not match")
    checksum = hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert_installed(install(wheel, checksum_flag, checksum.upper()))
    assert_installed(install(tree))
    assert_installed(install(tree.as_uri()))

    with served(published) as url:
        # Offline, uv would refuse even loopback, so the dependencies come from a folder.
        wheels = tmp_path / "wheels"
        pip = [tool("python-3.14/bin/python"), "-m", "pip", "--python", sys.executable]
        install_packages(*pip, "download", "--quiet", "--dest", wheels, wheel)
        (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{wheels}']\n")
        online = {"UV_OFFLINE": "0", "UV_CONFIG_FILE": str(tmp_path / "uv.toml")}
        assert release(published, url).returncode == 0
        assert_installed(install(wheel))
        assert_installed(install(folder=published, **online))
        assert_installed(install(f"{url}/{WHEEL}", **online))
        with zipfile.ZipFile(wheel, "a") as changed:
            changed.writestr("kemory/extra.py", "")
        assert_refused(install(folder=published), "does not match")
        assert_refused(install(f"{url}/{WHEEL}"), "does not match")


@pytest.mark.parametrize("installer", ["make", "install.sh", "install.ps1", "kemory's advice"])
def test_recall_by_meaning_gets_a_python_that_has_onnxruntime(
    installer, tree, user, machine, install_packages, tmp_path
):
    """On a machine whose first Python is a later one."""
    pythons = [tool(f"python-{version}/bin") for version in ("3.15", "3.14")]
    fetch = ["pip", "install", "-q", "--target", tmp_path / "unused", "--exact"]
    for python, pins in product(pythons, ([], ["--constraints", tree / "constraints.txt"])):
        env = {"UV_CACHE_DIR": str(tmp_path / "uv-cache"), "UV_PYTHON": str(python / "python")}
        install_packages(UV, *fetch, *pins, "--reinstall", f"{tree}[semantic]", env=env)
    path = ":".join(map(str, [*pythons, Path(UV).parent, "/usr/bin", "/bin"]))
    run = partial(user, PATH=path, UV_PYTHON="", KEMORY_EMBEDDING_MODEL=str(tool("model")))
    kemory = machine.home / ".local/bin/kemory"
    pwsh = [tool("powershell/powershell/pwsh"), "-NoProfile", "-File"]
    if installer == "kemory's advice":
        assert run(UV, "tool", "install", f"{tree}[semantic]").returncode == 0
        reason = json.loads(run(kemory, "--output", "json", "embeddings").stdout)["reason"]
        done = run("sh", "-c", reason.partition("Install it with: ")[2])
    elif installer == "make":
        done = run("make", "install", "HOSTS=cursor", cwd=tree)
    elif installer == "install.sh":
        done = run("sh", tree / "packaging/install.sh", "--extras", "semantic", tree)
    else:
        done = run(*pwsh, tree / "packaging/install.ps1", "-Extras", "semantic", tree)
    assert done.returncode == 0, done.stderr

    run(kemory, "remember", "The physician arrives at noon")
    assert "physician" in run(kemory, "recall", "when does my doctor come").stdout
