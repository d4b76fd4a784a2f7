"""From a text to the encoder's features. Training and serving share this."""

import html
import re
from typing import TypeVar

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

MAX_TOKENS = 128
# Of a longer text only the two ends are tokenised, so that no review costs more than another.
_MAX_CHARACTERS = 16 * MAX_TOKENS
_Items = TypeVar("_Items", str, list[int])
_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,200}>")


def ends(items: _Items, most: int) -> _Items:
    """At most so many, from the opening and the close, where reviews give their verdict."""
    return items if len(items) <= most else items[: most // 2] + items[most // 2 - most :]


class Tokens:
    def __init__(self, described: bytes) -> None:
        self._tokenizer = Tokenizer.from_str(described.decode())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a review is only text
        self.vocabulary: int = self._tokenizer.get_vocab_size()

    def __call__(self, text: str) -> list[int]:
        plain = html.unescape(_TAG.sub(" ", ends(text, _MAX_CHARACTERS)))
        plain = plain.encode(errors="replace").decode()  # the tokenizer refuses lone surrogates
        return ends(self._tokenizer.encode(plain).ids, MAX_TOKENS)


class Reader:
    """Runs the graph on one core. Threads may share one."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # its kernel is slower than the two apart
        )

    def __call__(self, tokens: list[int]) -> np.ndarray:
        # One review a run. The graph scales its 8-bit numbers by the largest in the run, so in
        # company a review would get other features. Nor is there any padding to pay for.
        return self._session.run(None, {"tokens": np.array([tokens], np.int64)})[0][0]
