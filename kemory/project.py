"""Which project a folder belongs to. Reads git's files itself: starting git is too slow."""

from __future__ import annotations

import os

from kemory.errors import KemoryError

SETTINGS_FILE = ".kemory.toml"
MAX_NAME = 90
_MAX_LOCAL_CLONE_HOPS = 5


class Project:
    """Where a session works.

    `keys` are all the identities that it has had, the current one first, so that memories stay
    with a repository when it gains a remote or a pinned name. Outside a repository there is no
    `name`, and the folder's key only keeps its sessions apart from those of other folders.
    """

    def __init__(self, root: str, keys: list[str], name: str = "", captures: bool = True) -> None:
        self.root = root
        self.keys = keys
        self.name = name
        self.captures = captures

    @property
    def key(self) -> str:
        return self.keys[0]

    @property
    def namespace(self) -> str:
        return f"project:{self.name}" if self.name else ""


def key_for_name(name: str) -> str:
    """The key of what is filed under a project's name from outside that project."""
    return f"name:{name.lower()}"


def find(folder: str | None = None) -> Project:
    start = os.path.realpath(folder or os.getcwd())
    root, settings_folder = _walk_up(start)
    keys, name = _identity(root) if root else ([_path_key(start)], "")
    settings = _read_settings(settings_folder) if settings_folder else {}
    if pinned := settings.get("name"):
        name = str(pinned).strip()
        keys.insert(0, f"pin:{name.lower()}")
    name = name[:MAX_NAME]
    if name:
        keys.append(key_for_name(name))
    captures = bool(settings.get("capture", True))
    return Project(root or settings_folder or start, keys, name, captures)


def normalise_remote(url: str) -> str:
    """`host/owner/repo` for any spelling of a git address, without credentials or port."""
    _, has_scheme, rest = url.partition("://")
    address = (rest if has_scheme else url).rpartition("@")[2]
    host, _, path = address.partition("/" if has_scheme else ":")
    path = path.partition("?")[0].strip("/").lower().removesuffix(".git")
    return f"{host.partition(':')[0].lower()}/{path}"


def _walk_up(folder: str) -> tuple[str, str]:
    """The repository's root and the nearest folder with settings, each empty if there is none."""
    home = os.path.normcase(os.path.realpath(os.path.expanduser("~")))
    settings_folder = ""
    while os.path.normcase(folder) != home:
        if not settings_folder and os.path.isfile(os.path.join(folder, SETTINGS_FILE)):
            settings_folder = folder
        if os.path.exists(os.path.join(folder, ".git")):
            return folder, settings_folder
        folder, last = os.path.split(folder)
        if not last:
            break
    return "", settings_folder


def _identity(root: str, hops: int = 0) -> tuple[list[str], str]:
    git = _common_git_folder(root)
    main_root = os.path.dirname(git) if os.path.basename(git) == ".git" else git
    own_key = _path_key(main_root)
    remote = _remote_url(git).removeprefix("file://")
    if not remote or hops == _MAX_LOCAL_CLONE_HOPS:
        return [own_key], os.path.basename(main_root).removesuffix(".git")
    if os.path.isabs(remote) or ":" not in remote:
        keys, name = _identity(os.path.realpath(os.path.join(main_root, remote)), hops + 1)
        return [*keys, own_key], name
    address = normalise_remote(remote)
    return [f"git:{address}", own_key], address.rpartition("/")[2]


def _common_git_folder(root: str) -> str:
    """The folder with the repository's config, which its worktrees share."""
    git = os.path.join(root, ".git")
    if os.path.isfile(git):
        git = os.path.join(root, _read(git).removeprefix("gitdir:").strip())
    elif not os.path.isdir(git):
        git = root  # A bare repository.
    return os.path.realpath(os.path.join(git, _read(os.path.join(git, "commondir")).strip()))


def _remote_url(git: str) -> str:
    """The address of `origin`, else of the first remote."""
    urls: dict[str, str] = {}
    section = ""
    for line in map(str.strip, _read(os.path.join(git, "config")).splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = " ".join(line[1:].partition("]")[0].lower().split())
        elif section.startswith("remote ") and key.strip().lower() == "url":
            value = value.partition(" #")[0].partition(" ;")[0]
            urls.setdefault(section, value.strip().strip('"').replace("\\\\", "\\"))
    return urls.get('remote "origin"') or next(iter(urls.values()), "")


def _read_settings(folder: str) -> dict[str, object]:
    import tomllib

    path = os.path.join(folder, SETTINGS_FILE)
    try:
        with open(path, encoding="utf-8-sig") as file:
            settings = {key.lower(): value for key, value in tomllib.loads(file.read()).items()}
    except ValueError as error:
        raise KemoryError(f"{path} is not valid TOML: {error}.") from error
    if not isinstance(settings.get("name", ""), str):
        raise KemoryError(f'{path}: name must be text, as in name = "shop".')
    if not isinstance(settings.get("capture", True), bool):
        raise KemoryError(f"{path}: capture must be true or false, without quotes.")
    return settings


def _path_key(folder: str) -> str:
    return f"path:{os.path.normcase(folder)}"


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace").removeprefix("\ufeff")
    except (FileNotFoundError, NotADirectoryError):
        return ""
