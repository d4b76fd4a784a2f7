"""Load a pretrained encoder from the Hugging Face hub or a folder. No code or pickle is run."""

import sys
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer

from fairstars.errors import FairstarsError
from fairstars.model.encoder.reading import MAX_TOKENS
from offline.training.encoder.languages import ENGLISH

# Its upper six layers serve search, and say little more about stars.
_DEFAULT_LAYERS = {ENGLISH: 6}
# For each kind of model that is known to export: where it keeps its layers.
_LAYERS = {
    "bert": "encoder.layer",
    "camembert": "encoder.layer",
    "distilbert": "transformer.layer",
    "roberta": "encoder.layer",
    "xlm-roberta": "encoder.layer",
}
_MAX_WEIGHTS = 500_000_000  # an ONNX file holds 2 GB


class Pretrained(NamedTuple):
    name: str
    model: Any
    layers: torch.nn.ModuleList
    tokenizer: bytes


def load_pretrained(name: str, layers: int | None = None) -> Pretrained:
    """Keep the lowest `layers`. Raises FairstarsError."""
    transformers.logging.set_verbosity_error()  # it lists each weight that is left out
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        _check_kind(name, config)
        wanted = layers or _DEFAULT_LAYERS.get(name, config.num_hidden_layers)
        config.num_hidden_layers = min(wanted, config.num_hidden_layers)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, loading = AutoModel.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise FairstarsError(
            f"cannot load the encoder {name!r}, which must be a folder or a model on the Hugging "
            f"Face hub, with safetensors weights and no code of its own: {error}"
        ) from None
    if missing := [key for key in loading["missing_keys"] if not key.startswith("pooler.")]:
        raise FairstarsError(f"the encoder {name!r} lacks weights, such as {min(missing)}")
    if not len(tokenizer.all_special_ids) < len(tokenizer) <= config.vocab_size:
        raise FairstarsError(f"the encoder {name!r} has no tokenizer that fits its weights")
    if model.num_parameters() > _MAX_WEIGHTS:
        raise FairstarsError(
            f"the encoder {name!r} has over {_MAX_WEIGHTS:,} weights; keep fewer of its layers "
            "with --encoder-layers"
        )
    stack = model.get_submodule(_LAYERS[config.model_type])
    return Pretrained(name, model, stack, tokenizer.backend_tokenizer.to_str().encode())


def _check_kind(name: str, config: Any) -> None:
    if config.model_type not in _LAYERS:
        raise FairstarsError(
            f"the encoder {name!r} is a {config.model_type} model; use one of {', '.join(_LAYERS)}"
        )
    if config.max_position_embeddings < MAX_TOKENS + 2:  # RoBERTa skips two positions
        raise FairstarsError(f"the encoder {name!r} cannot read {MAX_TOKENS} tokens")
