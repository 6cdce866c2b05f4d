"""Which project a folder belongs to. Reads git's files itself: starting git is too slow."""

import os
import zlib
from itertools import takewhile

from kemory import files, paths, reading
from kemory.errors import KemoryError

SETTINGS_FILE = ".kemory.toml"
MAX_NAME = 90
_MAX_LOCAL_CLONE_HOPS = 5
_MAX_GIT_FILE_BYTES = 4 << 20
_MANY_CHECKOUTS = 500


class Project:
    """Where a session works.

    `keys` are all the identities that it has had, the current one first, so that memories stay
    with a repository when its remote or its pinned name changes. Outside a repository there is no
    `name`, and the folder's key only keeps its sessions apart from those of other folders. On a
    server there is no `root`.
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


def find(folder: str | None = None, *, with_settings: bool = True) -> Project:
    start = os.path.realpath(folder or os.getcwd())
    above = _folders_up_from(start)
    home = os.path.normcase(os.path.realpath(os.path.expanduser("~")))
    below_home = list(takewhile(lambda folder: os.path.normcase(folder) != home, above))
    root = next((f for f in below_home if os.path.exists(os.path.join(f, ".git"))), "")
    keys, name = _identity(root) if root else ([_path_key(start)], "")

    # A worktree also goes by the settings of its main checkout, where they may be untracked.
    main = _folders_up_from(_main_root(common_git_folder(root))) if root else []
    folders = dict.fromkeys([*above, *main])
    settings = {folder: _read_settings(folder) if with_settings else {} for folder in folders}
    may_name = [*above[: above.index(root) + 1], main[0]] if root else below_home
    if named_in := next((folder for folder in may_name if settings[folder].get("name")), ""):
        name = str(settings[named_in]["name"]).strip()
        keys.insert(0, f"pin:{name.lower()}")
    name = name[:MAX_NAME]
    if name:
        keys.append(key_for_name(name))
    captures = all(each.get("capture", True) for each in settings.values())
    return Project(root or named_in or start, keys, name, captures)


def normalise_remote(url: str) -> str:
    """`host/owner/repo` for any spelling of a git address, without credentials or port."""
    _, has_scheme, rest = url.partition("://")
    address = (rest if has_scheme else url).rpartition("@")[2]
    host, _, path = address.partition("/" if has_scheme else ":")
    path = path.partition("?")[0].strip("/").lower().removesuffix(".git")
    return f"{host.partition(':')[0].lower()}/{path}"


def _folders_up_from(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _identity(root: str, hops: int = 0) -> tuple[list[str], str]:
    git = common_git_folder(root)
    main_root = _main_root(git)
    remote = _remote_url(git).removeprefix("file://")
    if not remote or hops == _MAX_LOCAL_CLONE_HOPS:
        keys, name = [_path_key(main_root)], os.path.basename(main_root).removesuffix(".git")
    elif os.path.isabs(remote) or ":" not in remote:
        keys, name = _identity(os.path.realpath(os.path.join(main_root, remote)), hops + 1)
    else:
        address = normalise_remote(remote)
        keys, name = [f"git:{address}"], address.rpartition("/")[2]
    return _with_former_keys(git, keys), name


def _with_former_keys(git: str, keys: list[str]) -> list[str]:
    """Note a checkout's keys, so that its memories stay with it when its remote changes."""
    try:
        # Git writes this file once, so its time tells a checkout from a later one at that path.
        born = int(os.path.getmtime(os.path.join(git, "description")))
    except OSError:
        born = 0
    checkout = f"{git} {born}"
    note = paths.state("checkouts", f"{zlib.crc32(os.fsencode(checkout)):08x}")
    noted_for, *former = _read(note).split("\n")
    known = list(dict.fromkeys([*keys, *(former if noted_for == checkout else [])]))
    if set(known) != set(former):
        try:
            _forget_deleted_checkouts(paths.private_folder("checkouts"))
            files.write_atomic(note, "\n".join([checkout, *known]).encode(errors="replace"))
        except OSError:
            pass  # Reading memories must not depend on being able to write.
    return known


def _forget_deleted_checkouts(folder: str) -> None:
    """Only once there are many: a checkout may just be on a disk that is not mounted."""
    names = [name for name in os.listdir(folder) if len(name) == 8]
    for name in names if len(names) > _MANY_CHECKOUTS else []:
        git = _read(os.path.join(folder, name)).partition("\n")[0].rpartition(" ")[0]
        if os.path.isabs(git) and not os.path.exists(git):
            os.unlink(os.path.join(folder, name))


def _main_root(git: str) -> str:
    return os.path.dirname(git) if os.path.basename(git) == ".git" else git


def common_git_folder(root: str) -> str:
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
    path = os.path.join(folder, SETTINGS_FILE)
    if not os.path.isfile(path):
        return {}
    try:
        settings = {key.lower(): value for key, value in reading.toml_table(path).items()}
    except ValueError as error:
        raise KemoryError(f"{path} is not valid TOML: {error}.") from error
    if not isinstance(settings.get("name", ""), str):
        raise KemoryError(f'{path}: name must be text, as in name = "shop".')
    if not isinstance(settings.get("capture", True), bool):
        raise KemoryError(f"{path}: capture must be true or false, without quotes.")
    if unknown := settings.keys() - {"name", "capture"}:
        import difflib

        if typo := difflib.get_close_matches("capture", unknown):
            raise KemoryError(f"{path}: {typo[0]} is not a setting. Did you mean capture?")
    return settings


def _path_key(folder: str) -> str:
    return f"path:{os.path.normcase(folder)}"


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read(_MAX_GIT_FILE_BYTES).decode(errors="replace").removeprefix("\ufeff")
    except FileNotFoundError, NotADirectoryError:
        return ""
