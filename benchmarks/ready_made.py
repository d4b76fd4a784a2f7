"""The ready-made peer: a published star classifier, untuned, beside one of our models."""

import random
import time
from pathlib import Path

import click
import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.tables import Row, Table
from fairstars.model import Model
from offline.metrics import star_figures
from offline.reading import read_reviews

PEER = "nlptown/bert-base-multilingual-uncased-sentiment"


def peer_probabilities(name: str, texts: list[str]) -> tuple[np.ndarray, float]:
    """Five for each text, and the CPU seconds. As published: 32 bits, and the first 512 tokens."""
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    model = AutoModelForSequenceClassification.from_pretrained(
        name, use_safetensors=True, trust_remote_code=False
    )
    started, rows = time.process_time(), []
    with torch.inference_mode():
        for text in tqdm(texts, desc="The peer", unit="review", disable=None):
            tokens = tokenizer(text, truncation=True, max_length=512, return_tensors="pt")
            rows.append(model(**tokens).logits[0].softmax(dim=0).numpy())
    return np.array(rows), time.process_time() - started


def _row(name: str, stars: np.ndarray, probabilities: np.ndarray, seconds: float) -> Row:
    figures = star_figures(stars, probabilities)
    errors = (stars - probabilities @ np.arange(1, 6)) ** 2
    return {
        "Model": name,
        "Accuracy": figures.accuracy,
        "MSE": figures.mse,
        "Its standard error": errors.std() / np.sqrt(len(errors)),
        "CPU ms a review": seconds / len(stars) * 1000,
    }


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", "models", metavar="DIR", multiple=True, help="Not trained on FILE.")
@click.option("--sample", type=click.IntRange(min=2), default=300, help="Reviews to draw.")
@click.option("--peer", default=PEER, help="A classifier whose five labels are the stars.")
def main(file: Path, models: tuple[str, ...], sample: int, peer: str) -> None:
    """Judge the peer, and each --model, on one seeded sample of FILE. Prints Markdown."""
    reviews = [review for review in read_reviews([str(file)]) if review.text]
    reviews = random.Random(0).sample(reviews, min(sample, len(reviews)))
    stars = np.array([review.stars for review in reviews])
    rows = [_row(peer, stars, *peer_probabilities(peer, [r.text or "" for r in reviews]))]
    for folder in models:
        model = Model.load(folder)
        started = time.process_time()
        scores = model.score(reviews)
        seconds = time.process_time() - started
        shares = [scored.star_probabilities or [0.2] * 5 for scored in scores]
        rows.append(_row(folder, stars, np.array(shares), seconds))
    note = f"{len(reviews):,} reviews of {file.name}. A text that a model declines gets even odds."
    click.echo(Table("Stars", rows, note).markdown())


if __name__ == "__main__":
    main()
