"""Fine-tune an encoder for as long as the budget lasts."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from fairstars.model.encoder.corrections import variance
from fairstars.model.encoder.reading import ends
from offline.training.encoder.heads import ADDED, HEADS, OWN, RATIO
from offline.training.encoder.pretrained import Pretrained

_BATCH = 16
_SORTED = 128 * _BATCH  # so many reviews are sorted by length at a time
_MAX_PASSES = 3
_RATE, _HEAD_RATE, _WARM_UP = 5e-2, 1e-3, 0.05  # the first is divided by the encoder's width
_RATIO_WEIGHT = 10.0


class Targets(NamedTuple):
    """A row for each review."""

    shares: np.ndarray  # of the five stars
    fast: np.ndarray  # the logarithms of the fast tier's out-of-fold probabilities
    ratio_error: np.ndarray  # its out-of-fold error on the vote ratio, or NaN


class Tuned(torch.nn.Module):
    """Gives the heads' outputs, then the mean of the tokens' states."""

    centre: torch.Tensor

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        self.encoder = pretrained.model
        width = self.encoder.config.hidden_size
        self.heads = torch.nn.Linear(width, HEADS)
        torch.nn.init.zeros_(self.heads.weight)
        torch.nn.init.zeros_(self.heads.bias)
        self.register_buffer("centre", torch.zeros(width))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        states = self.encoder(input_ids=tokens).last_hidden_state.float().mean(dim=1)
        with torch.autocast(tokens.device.type, enabled=False):
            return torch.cat([self.heads(states - self.centre), states], dim=1)


def fine_tune(
    pretrained: Pretrained,
    tokens_of: Callable[[int], list[int]],
    rows: np.ndarray,
    targets: Targets,
    seconds: float,
    random: np.random.Generator,
) -> tuple[Tuned, int]:
    """Train on `rows`. Return the model, and how many reviews it read."""
    started = time.monotonic()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    # No dropout: it is slow on a CPU, and a few passes do not need it.
    model = Tuned(pretrained).to(device).eval()
    optimiser = _optimiser(model, pretrained)
    rates = [group["lr"] for group in optimiser.param_groups]
    halved = torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))
    with torch.no_grad(), halved:
        some = [torch.tensor([tokens_of(row)], device=device) for row in random.choice(rows, 32)]
        model.centre = torch.cat([model(tokens) for tokens in some])[:, HEADS:].mean(dim=0)
    seen, shown = 0, "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(desc="Fine-tuning", total=1.0, bar_format=shown, disable=None) as progress:
        for batch, tokens in _batches(tokens_of, _passes(rows, targets, random), random):
            done = max((time.monotonic() - started) / seconds, seen / (_MAX_PASSES * len(rows)))
            if done >= 1:
                break
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            with halved:
                outputs = model(tokens.to(device))
            wanted = (torch.tensor(part[batch], dtype=torch.float32) for part in targets)
            _loss(outputs, *(part.to(device) for part in wanted)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            seen += len(batch)
            progress.set_postfix_str(f"{seen:,} reviews on {device.type}", refresh=False)
            progress.update(done - progress.n)
        progress.update(1 - progress.n)
    return model.cpu(), seen


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is slower than 32 bits."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _optimiser(model: Tuned, pretrained: Pretrained) -> torch.optim.Optimizer:
    """The embeddings and the lowest third of the layers stay as they are, which saves time."""
    model.encoder.requires_grad_(False)
    upper = pretrained.layers[len(pretrained.layers) // 3 :].requires_grad_(True)
    groups = [
        {"params": upper.parameters(), "lr": _RATE / max(len(model.centre), 384)},
        {"params": model.heads.parameters(), "lr": _HEAD_RATE},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _passes(
    rows: np.ndarray, targets: Targets, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Random orders that favour reviews with votes, and those that the fast tier is unsure of.

    They teach the most, and a short budget ends within the first pass.
    """
    worth = (
        variance(np.exp(targets.fast[rows])).clip(0.05) + np.isfinite(targets.ratio_error[rows]) / 2
    )
    for _ in range(_MAX_PASSES):
        yield rows[np.argsort(random.exponential(1 / worth))]


def _batches(
    tokens_of: Callable[[int], list[int]], passes: Iterable[np.ndarray], random: np.random.Generator
) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    """Reviews of about one length, cut to the shortest. As in serving, there is no padding."""
    for rows in passes:
        for chunk in np.array_split(rows, -(-len(rows) // _SORTED)):
            tokens = [tokens_of(row) for row in chunk]
            order = np.argsort([len(review) for review in tokens], kind="stable")
            for first in random.permutation(range(0, len(chunk), _BATCH)):
                batch = order[first : first + _BATCH]
                shortest = len(tokens[batch[0]])
                yield chunk[batch], torch.tensor([ends(tokens[i], shortest) for i in batch])


def _loss(
    outputs: torch.Tensor, shares: torch.Tensor, fast: torch.Tensor, ratio_error: torch.Tensor
) -> torch.Tensor:
    scale = torch.arange(1.0, 6.0, device=shares.device)
    stars, loss = shares @ scale, torch.zeros((), device=shares.device)
    for logits in outputs[:, OWN], outputs[:, ADDED] + fast:
        loss += functional.cross_entropy(logits, shares)
        loss += functional.mse_loss(logits.softmax(dim=1) @ scale, stars)
    critical, positive = outputs[:, RATIO].T / 10
    missed = torch.where(stars > 3, positive, critical) - ratio_error.nan_to_num()
    return loss + _RATIO_WEIGHT * (missed * ratio_error.isfinite()).square().mean()
