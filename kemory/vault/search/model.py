"""Which embedding model is chosen, where its files are, and getting them."""

from __future__ import annotations

import os
import re
from importlib.util import find_spec

from kemory import config, files
from kemory.errors import KemoryError, NotFound, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    import httpx

TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_WEIGHTS_IN_A_FOLDER = (*WEIGHTS, "model_quantized.onnx", "model.onnx")
_FOLDER_KEY = "embedding-model-folder"


class Model:
    def __init__(self, name: str, folder: str, weights: str) -> None:
        self.name = name
        self.tokenizer = os.path.join(folder, TOKENIZER)
        self.weights = weights
        self.id = f"{name} {os.path.getsize(weights)}"


def is_supported() -> bool:
    """Whether the `semantic` extra is installed."""
    return all(map(find_spec, ("onnxruntime", "tokenizers", "numpy")))


def chosen() -> str:
    """A name on Hugging Face or a folder. Empty if the user wants none."""
    name = config.get("embedding-model")
    return "" if name.lower() == "none" else name


def installed(name: str | None = None) -> Model | None:
    name = chosen() if name is None else name
    if not name or not is_supported():
        return None
    # Clients strip the variables that move the cache, so a download notes where it went.
    noted = config.noted(_FOLDER_KEY).get(name)
    for folder in [name] if os.path.isabs(name) else [noted, _cache_folder(name)]:
        if folder and os.path.isfile(os.path.join(folder, TOKENIZER)):
            for weights in (os.path.join(folder, file) for file in _WEIGHTS_IN_A_FOLDER):
                if os.path.isfile(weights):
                    return Model(name, folder, weights)
    return None


def download(name: str, progress: Callable[[int, int], None]) -> Model:
    """Fetch a model unless it is there. `progress` gets the bytes done and the total."""
    if model := installed(name):
        return model
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise NotFound(f"{name} is not a folder with {TOKENIZER} and model.onnx, nor owner/name.")
    import httpx

    from kemory.auth import http

    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    folder = _cache_folder(name)
    try:
        with http.client(timeout=httpx.Timeout(60, connect=5)) as client:
            for choices in ((TOKENIZER,), WEIGHTS):
                if not any(
                    _fetch(
                        client, f"{hub}/{name}/resolve/main/{file}", f"{folder}/{file}", progress
                    )
                    for file in choices
                ):
                    raise NotFound(f"{hub} has no public {choices[-1]} for {name}.")
    except httpx.HTTPError as error:
        raise Unreachable(f"Cannot download {name} from {hub}: {error}.") from error
    config.note(_FOLDER_KEY, {name: folder})
    if not (model := installed(name)):
        raise KemoryError(f"The files of {name} have vanished from {folder}.")
    return model


def delete_downloads() -> None:
    """Delete the models that `download` fetched, never a folder that the user named."""
    import shutil
    from contextlib import suppress

    caches = {os.path.dirname(_cache_folder("any"))}
    with suppress(KemoryError):  # The notes are unreadable.
        caches |= {os.path.dirname(folder) for folder in config.noted(_FOLDER_KEY).values()}
    for cache in caches:
        if re.search(r"[/\\]kemory[/\\](Cache[/\\])?models$", cache):
            shutil.rmtree(cache, ignore_errors=True)
            with suppress(OSError):  # It holds something else.
                os.rmdir(os.path.dirname(cache))


def _fetch(client: httpx.Client, url: str, path: str, progress: Callable[[int, int], None]) -> bool:
    with client.stream("GET", url, follow_redirects=True) as response:
        if response.status_code in (401, 403, 404):
            return False
        response.raise_for_status()
        if "html" in response.headers.get("Content-Type", ""):
            raise Unreachable(f"{url} gave a web page. Is a proxy asking you to sign in?")

        def chunks() -> Iterator[bytes]:
            for chunk in response.iter_bytes():
                total = int(response.headers.get("Content-Length", 0))
                progress(response.num_bytes_downloaded, total)
                yield chunk

        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.write_atomic(path, chunks(), 0o644)
    return True


def _cache_folder(name: str) -> str:
    import platformdirs

    cache = platformdirs.user_cache_dir("kemory", appauthor=False)
    return os.path.join(cache, "models", name.replace("/", "--"))
