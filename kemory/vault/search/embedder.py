"""Turning text into vectors with an ONNX model. Needs the `semantic` extra."""

import functools
import os

import numpy as np
from numpy.typing import NDArray

from kemory.errors import KemoryError
from kemory.text import one_line
from kemory.vault.search.model import Model

Vector = NDArray[np.float32]

MAX_TOKENS = 256
_MAX_CHARACTERS = MAX_TOKENS * 8


class Embedder:
    def __init__(self, name: str, tokenizer: str, weights: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It reports to its maker unless told first.
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Texts are short; a backlog is spread over threads.
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        self._truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
        self._wants_roles = "e5-" in name.lower()  # That family was trained with these prefixes.
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
            self._inputs = [given.name for given in self._session.get_inputs()]
            with np.errstate(all="ignore"):
                trial = self.embed("a trial")
            if trial.ndim != 1 or not np.isfinite(trial).all():
                raise ValueError("it gives no vector for each token")
        except Exception as error:  # Neither library has a common base for its errors.
            cause = one_line(str(error), 300).rstrip(".")
            raise KemoryError(f"The model {name} does not load: {cause}.") from error

    def embed(self, text: str, *, is_query: bool = False) -> Vector:
        """A unit vector. One text at a time: in a quantised model a batch changes each result."""
        role = ("query: " if is_query else "passage: ") if self._wants_roles else ""
        encoded = self._tokenizer.encode(
            role + text[:_MAX_CHARACTERS], padding=None, truncation=self._truncation
        )
        ids = np.array([encoded.ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean: Vector = states.mean(axis=0)
        return mean / np.linalg.norm(mean)


def load(model: Model) -> Embedder:
    return _load(model.name, model.tokenizer, model.weights, model.saved_at)


@functools.lru_cache(maxsize=1)
def _load(name: str, tokenizer: str, weights: str, _saved_at: object) -> Embedder:
    return Embedder(name, tokenizer, weights)
