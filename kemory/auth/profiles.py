"""Adding and removing the user's own environments."""

import json
import os
import re

from kemory import files, paths
from kemory.auth import credentials, environments, lock, urls
from kemory.auth.environments import Environment
from kemory.errors import Conflict, KemoryError, NotFound, UsageError


def add(name: str, url: str, issuer: str = "") -> Environment:
    name, url = _own_name(name), url.strip().rstrip("/")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise UsageError(f"{name!r} cannot be a name. Use up to 40 letters, digits, - and _.")
    changes = {"kemory_url": url} | ({"issuer": issuer.strip().rstrip("/")} if issuer else {})
    for address in changes.values():
        check_address(address)
    with lock.held(".environments"):
        profiles = environments.read_profiles()
        key = next((key for key in profiles if key.lower() == name), name)
        old = profiles.get(key, {})
        if old.get("kemory_url", url).rstrip("/") != url:
            raise Conflict(
                f"{name} already means {old['kemory_url']}. "
                f"Choose another name, or run `kemory envs remove {name}`."
            )
        # 0.19.0 needs the server name spelt out.
        _save(profiles | {key: {"server_name": f"kemory-{name}"} | old | changes})
    return environments.choose(name)


def remove(name: str) -> None:
    name = _own_name(name)
    with lock.held(".environments"):
        profiles = environments.read_profiles()
        kept = {key: profile for key, profile in profiles.items() if key.lower() != name}
        if kept == profiles:
            raise NotFound(f"There is no environment {name!r}. `kemory envs` lists them.")
        if credentials.load(environments.choose(name)):
            raise Conflict(f"You are signed in to {name}. Run `kemory logout --env {name}` first.")
        _save(kept)
    if environments.last_used() == name:
        os.unlink(paths.state("default-env"))


def check_address(url: str) -> None:
    try:
        urls.require_secure(url)
    except KemoryError as error:
        raise UsageError(str(error)) from None
    if {"?", "#"} & set(url):
        raise UsageError("Give the address without a query (?) or a fragment (#).")


def _own_name(name: str) -> str:
    name = name.strip().lower()
    if name in environments.BUILT_IN:
        raise UsageError(f"{name} is built in and cannot be changed. Choose another name.")
    return name


def _save(profiles: dict[str, dict[str, str]]) -> None:
    path = os.path.abspath(environments.profiles_path())
    os.makedirs(os.path.dirname(path), exist_ok=True)
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o600
    written = json.dumps(profiles, indent=2, ensure_ascii=False) + "\n"
    files.write_atomic(path, written.encode(), mode)
