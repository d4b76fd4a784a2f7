"""`fairstars train` and `fairstars explain`."""

from __future__ import annotations

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from fairstars.errors import FairstarsError
from fairstars.events import Review
from fairstars.settings import Settings
from fairstars_app.options import with_settings
from fairstars_app.reading_options import with_reading
from fairstars_app.tables import print_json_lines, print_table

if TYPE_CHECKING:
    from fairstars.model import Explanation
    from fairstars.model.folder import Manifest
    from offline.reading import ReadOptions
    from offline.training.encoder.options import EncoderOptions, EncoderReport
    from offline.training.train import Report

_ENCODER_MINUTES = 30


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--out", required=True, metavar="DIR", help="Folder to write the model to.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed for folds and fitting.")
@click.option(
    "--max-reviews",
    type=click.IntRange(min=1000),
    default=1_000_000,
    help="Beyond this, train on a uniform sample. A million take up to 4 GB.",
)
@click.option(
    "--encoder",
    is_flag=False,
    flag_value="auto",
    metavar="[MODEL]",
    help="Also fine-tune a pretrained encoder: more accurate, at milliseconds a review. MODEL is a "
    "name on the Hugging Face hub, or a folder. By default it suits the reviews' languages.",
)
@click.option(
    "--encoder-minutes",
    type=click.FloatRange(min=0, min_open=True),
    help=f"The most time to spend on fine-tuning.  [default: {_ENCODER_MINUTES}]",
)
@click.option(
    "--encoder-layers",
    type=click.IntRange(min=1),
    help="Keep only the encoder's lowest layers, for speed.  [default: all; 6 for English]",
)
@with_reading
def train(
    files: tuple[str, ...],
    out: str,
    seed: int,
    max_reviews: int,
    encoder: str | None,
    encoder_minutes: float | None,
    encoder_layers: int | None,
    reading: ReadOptions,
) -> None:
    """Train the models, and fit the rating formula, on your reviews."""
    from offline.reading import read_reviews
    from offline.training.train import train_model

    options = _encoder_options(encoder, encoder_minutes, encoder_layers)
    reviews = read_reviews(files, reading)
    manifest, report = train_model(
        reviews, Path(out), seed=seed, limit=max_reviews, encoder=options
    )
    _print_report(report)
    if report.encoder:
        _print_encoder(report.encoder)
    _print_rating(report, manifest)
    click.echo(f"\nWrote model {manifest.id} to {out}. Use it with --model {out}")


def _encoder_options(
    model: str | None, minutes: float | None, layers: int | None
) -> EncoderOptions | None:
    from offline.training.encoder.options import EncoderOptions

    if model is None:
        if minutes or layers:
            raise click.UsageError("--encoder-minutes and --encoder-layers need --encoder")
        return None
    if minutes and not math.isfinite(minutes):
        raise click.UsageError("--encoder-minutes must be a number")
    if Path(model).is_file():
        raise click.UsageError(f"{model} is a file, not an encoder: put FILE before --encoder")
    return EncoderOptions(minutes or _ENCODER_MINUTES, None if model == "auto" else model, layers)


def _print_encoder(report: EncoderReport) -> None:
    click.echo(
        f"\nFine-tuned {report.layers} layers of {report.model} on {report.reviews:,} reviews, "
        "counting repeats.\n"
    )
    parts = {"stars": report.stars, "helpfulness": report.helpfulness}
    print_table(
        ["MSE", "Held-out reviews", "Without the encoder", "With it", "Used"],
        [
            (name, part.reviews, part.fast, part.corrected, "yes" if part.kept else "no")
            for name, part in parts.items()
            if part
        ],
        digits=4,
    )
    if not report.kept:
        click.echo(
            "\nThe encoder showed no clear gain, so the model leaves it out. More reviews, or more "
            "--encoder-minutes, may help."
        )


def _print_report(report: Report) -> None:
    from offline.metrics import MIN_VOTES
    from offline.training.train import MIN_VOTED

    stars, starter = report.stars, report.stars_starter
    click.echo(f"Trained on {stars.reviews:,} reviews ({report.tally}).")
    click.echo("Each figure is from users whom that part of the training did not see.\n")
    models = {"this model": stars, "starter model": starter, "mean or mode": report.stars_baseline}
    print_table(
        ["Stars", "MSE", "Accuracy"],
        [(name, row.mse, row.accuracy) for name, row in models.items() if row],
        digits=3,
    )
    if starter and starter.mse < stars.mse - 0.01:
        click.echo("\nThe starter model predicts these stars better. More reviews would help.")
    if stars.mse > 0.7 * report.stars_baseline.mse:
        click.echo("\nWarning: this model explains little of the stars, so biases will be noisy.")
    click.echo()
    if report.helpfulness is None or report.helpfulness_baseline is None:
        click.echo(
            f"Kept the starter's helpfulness model. Training one needs {MIN_VOTED} reviews, from "
            f"several users, with helpful_votes and total_votes of {MIN_VOTES} or more; there are "
            f"{report.voted:,}."
        )
        return
    rows = {"this model": report.helpfulness, "mean or mode": report.helpfulness_baseline}
    print_table(
        [f"Helpfulness ({report.voted:,} reviews)", "MSE", "Spearman", "Accuracy", "F1"],
        [
            (
                name,
                row.mse,
                None if math.isnan(row.spearman) else row.spearman,
                row.accuracy,
                row.f1,
            )
            for name, row in rows.items()
        ],
        digits=3,
    )


def _print_rating(report: Report, manifest: Manifest) -> None:
    from offline.training import consensus, constants

    click.echo()
    if not report.consensus:
        click.echo(
            f"No consensus head. One needs {consensus.MIN_BUSINESSES} businesses with two or more "
            "reviews, whose words say what their other reviewers give."
        )
    if (fit := report.rating) is None:
        outcome = (
            f"A fit needs {constants.MIN_BUSINESSES} businesses with earlier and later reviews, so "
            "ratings use the default constants"
        )
    else:
        errors = [
            ("fitted constants", fit.fitted_error),
            ("default constants", fit.default_error),
            ("Bayesian average", fit.bayesian_error),
        ]
        header = [f"Ranking ({fit.businesses:,} businesses)", "Error against later reviews"]
        print_table(header, errors, digits=4)
        outcome = "\nThe fit is not clearly better, so ratings use the default constants"
        if fit.kept:
            outcome = "\nRatings use the fitted constants"
    values = msgspec.to_builtins(manifest.constants).items()
    click.echo(f"{outcome}: {', '.join(f'{name} = {value:g}' for name, value in values)}.")


@click.command()
@click.argument("text")
@click.option(
    "--stars",
    type=click.FloatRange(1, 5),
    help="The author's stars, which helpfulness depends on.  [default: as predicted]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each phrase's position.")
@with_settings("model")
def explain(text: str, stars: float | None, as_json: bool, settings: Settings) -> None:
    """Show which words of TEXT moved its stars, and what moved its helpfulness.

    TEXT is the review itself. With "-", it is read from standard input.
    """
    from fairstars.model import Model

    if stars is not None and math.isnan(stars):
        raise FairstarsError("--stars must be a number from 1 to 5")
    # Bytes that are not UTF-8 reach Python as lone surrogates, which JSON cannot hold.
    raw = sys.stdin.buffer.read() if text == "-" else text.encode(errors="replace")
    review = Review("explained", "explained", stars or 3.0, text=raw.decode(errors="replace"))
    model = Model.load(settings.model)
    if stars is None:
        review.stars = float(round(model.score([review])[0].predicted_stars or model.prior))
    explanation = model.explain(review)
    if as_json:
        print_json_lines([explanation])
    else:
        _print_explanation(explanation)


def _print_explanation(explanation: Explanation) -> None:
    scored = explanation.scored
    if scored.predicted_stars is None:
        click.echo("Predicted stars: none, as there is no text that this model can read.")
    else:
        click.echo(f"Predicted stars: {scored.predicted_stars:.2f}\n")
        print_table(["Words", "Effect"], [(p.text, p.weight) for p in explanation.phrases])
    click.echo(f"\nHelpfulness with {scored.stars:g} stars: {scored.helpfulness:.2f}\n")
    factors = [(factor.name, factor.weight) for factor in explanation.factors]
    print_table(["Against an average review", "Effect"], factors, digits=3)


COMMANDS = [train, explain]
