"""Add install scripts and SHA256SUMS to a folder that holds the built wheel and sdist."""

import argparse
import hashlib
from pathlib import Path
from urllib.parse import quote


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def complete(folder: Path, tag: str, url: str) -> None:
    [wheel] = folder.glob("*.whl")
    version = wheel.name.split("-")[1]
    if tag != f"v{version}":
        raise SystemExit(f"The tag is {tag}, but kemory/__init__.py says {version}.")
    address = quote(f"{url}/{wheel.name}", safe=":/")
    for script in Path(__file__).parent.glob("install.*"):
        text = script.read_text(encoding="utf-8")
        for name, value in {"release_wheel": address, "release_sha256": checksum(wheel)}.items():
            text = text.replace(f"{name}=''", f"{name}='{value}'")
        (folder / script.name).write_bytes(text.encode())
    files = sorted(set(folder.glob("[!.]*")) - {folder / "SHA256SUMS"})
    sums = "".join(f"{checksum(file)}  {file.name}\n" for file in files)
    (folder / "SHA256SUMS").write_bytes(sums.encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tag", help="Such as v1.2.3.")
    parser.add_argument("url", help="Where the folder's files will be published.")
    complete(**vars(parser.parse_args()))
