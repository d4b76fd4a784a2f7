"""fastText's star figures, by the metrics that `fairstars evaluate` prints."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.peers.strong import load_fasttext
from benchmarks.peers.training import fit_fasttext
from offline.metrics import star_figures
from offline.reading import read_reviews


def _line(text: bytes) -> bytes:
    """Lower case, with each mark as a word of its own. The timed peer drops marks, for speed."""
    return b" ".join(re.findall(rb"[\w\x80-\xff]+|\S", text.lower())) + b"\n"


@click.command()
@click.argument("train", type=click.Path(exists=True, dir_okay=False))
@click.argument("test", type=click.Path(exists=True, dir_okay=False))
def main(train: str, test: str) -> None:
    """Fit fastText on the reviews in TRAIN, and judge it on those in TEST."""
    learnt, judged = ([r for r in read_reviews([file]) if r.text] for file in (train, test))
    with TemporaryDirectory() as folder:
        fit_fasttext(learnt, Path(folder), _line)
        model = load_fasttext(Path(folder))
    shares = np.zeros((len(judged), 5))
    for row, review in zip(shares, judged, strict=True):
        line = _line((review.text or "").encode())
        for share, label in model.predict(line, 5, 0.0, "strict"):
            row[int(label[-1]) - 1] = share
    figures = star_figures([review.stars for review in judged], shares / shares.sum(1)[:, None])
    click.echo(f"accuracy {figures.accuracy:.3f}, MSE {figures.mse:.3f}")


if __name__ == "__main__":
    main()
