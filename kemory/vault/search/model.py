"""Which embedding model is chosen, where its files are, and getting them."""

import os
import re
import zlib
from importlib.util import find_spec

from kemory import config, files
from kemory.errors import KemoryError, NotFound, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    import httpx

    from kemory.vault.search.embedder import Embedder

SETTING = "embedding-model"
TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_WEIGHTS_IN_A_FOLDER = (*WEIGHTS, "model_quantized.onnx", "model.onnx")
_FOLDER_KEY = "embedding-model-folder"
_CHECKSUM_KEY = "embedding-model-checksum"


class Model:
    def __init__(self, name: str, folder: str, weights: str) -> None:
        self.name = name
        self.tokenizer = os.path.join(folder, TOKENIZER)
        self.weights = weights
        self.saved_at = tuple(map(os.path.getmtime, (self.tokenizer, weights)))
        # A folder's model can be replaced by another of the same size.
        version = os.path.getmtime(weights) if is_folder(name) else ""
        self.id = f"{name} {os.path.getsize(weights)} {version}".strip()


def is_folder(name: str) -> bool:
    return os.path.isabs(name)


def load(model: Model) -> Embedder:
    # Damaged weights can still load, and then give nonsense.
    if (noted := config.noted(_CHECKSUM_KEY).get(model.name)) and noted != checksum(model):
        raise KemoryError(f"The files of {model.name} are damaged.")
    try:
        from kemory.vault.search import embedder

        return embedder.load(model)
    except ImportError as error:
        raise KemoryError(f"The semantic extra does not load: {error}.") from error


def is_supported() -> bool:
    """Whether the `semantic` extra is installed."""
    return all(map(find_spec, ("onnxruntime", "tokenizers", "numpy")))


def chosen() -> str:
    """A name on Hugging Face or a folder. Empty if the user wants none."""
    return config.unless_none(SETTING)


def installed(name: str | None = None) -> Model | None:
    name = chosen() if name is None else name
    if not name or not is_supported():
        return None
    # Clients strip the variables that move the cache, so a download notes where it went.
    noted = config.noted(_FOLDER_KEY).get(name)
    for folder in [name] if is_folder(name) else [noted, _cache_folder(name)]:
        if folder and os.path.isfile(os.path.join(folder, TOKENIZER)):
            for weights in (os.path.join(folder, file) for file in _WEIGHTS_IN_A_FOLDER):
                if os.path.isfile(weights):
                    return Model(name, folder, weights)
    return None


def download(name: str, progress: Callable[[int, int], object]) -> Model:
    """Fetch a model, over any earlier copy. `progress` gets the bytes done and the total."""
    if not re.fullmatch(config.MODEL_NAME, name):
        raise NotFound(f"{name} is not a folder with {TOKENIZER} and model.onnx.")
    import httpx

    from kemory.auth import http

    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    folder = _cache_folder(name)
    try:
        with http.client(timeout=httpx.Timeout(10, connect=3)) as client:
            for choices in ((TOKENIZER,), WEIGHTS):
                if not any(
                    _fetch(
                        client, f"{hub}/{name}/resolve/main/{file}", f"{folder}/{file}", progress
                    )
                    for file in choices
                ):
                    raise NotFound(f"{hub} has no public {choices[-1]} for {name}.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Unreachable(
            f"Cannot download {name} from {hub}: {str(error).rstrip('.')}."
        ) from error
    config.note(_FOLDER_KEY, {name: folder})
    if not (model := installed(name)):
        raise KemoryError(f"The files of {name} have vanished from {folder}.")
    config.note(_CHECKSUM_KEY, {name: checksum(model)})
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


def _fetch(
    client: httpx.Client, url: str, path: str, progress: Callable[[int, int], object]
) -> bool:
    with client.stream("GET", url, follow_redirects=True) as response:
        if response.status_code in (401, 403, 404):
            return False
        if not response.is_success:
            raise Unreachable(f"{url} answered with status {response.status_code}.")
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


def checksum(model: Model) -> str:
    crc = 0
    for path in (model.tokenizer, model.weights):
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def _cache_folder(name: str) -> str:
    import platformdirs

    cache = platformdirs.user_cache_dir("kemory", appauthor=False)
    return os.path.join(cache, "models", name.replace("/", "--"))
