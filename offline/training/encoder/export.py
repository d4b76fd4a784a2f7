"""Turn a fine-tuned encoder into an ONNX graph with 8-bit weights."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import quantize_dynamic
from torch.nn import functional
from transformers import AttentionInterface

from fairstars.model.encoder.reading import MAX_TOKENS
from offline.training.encoder.tuning import Tuned


def _attention(
    _: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *__: Any, **___: Any
) -> tuple[torch.Tensor, None]:
    """With no padding there is nothing to mask, and the usual mask takes 6% of the time."""
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2), None


AttentionInterface.register("unmasked", _attention)


def export(model: Tuned) -> bytes:
    """A graph from one review's tokens to its features."""
    model.encoder.set_attn_implementation("unmasked")
    length = torch.export.Dim("length", min=2, max=MAX_TOKENS)
    # Both libraries advise on things that do not concern this graph, or the user.
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as scratch:
            program = torch.onnx.export(
                model,
                (torch.full((1, 8), 5),),
                input_names=["tokens"],
                dynamic_shapes=({1: length},),
                opset_version=23,
                verbose=False,
            )
            assert program is not None
            graph = program.model_proto
            del graph.graph.value_info[:]  # the quantiser infers shapes itself
            for node in graph.graph.node:
                del node.metadata_props[:]  # stack traces, with this machine's paths
            path = Path(scratch, "encoder.onnx")
            # Weights keep to 7 bits, as a CPU without VNNI would overflow with 8.
            quantize_dynamic(graph, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
            return path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)
