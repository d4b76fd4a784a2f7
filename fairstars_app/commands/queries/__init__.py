"""Read ratings and biases. With --json, each command prints one JSON object a line."""

from fairstars_app.commands.queries import leaderboards, ratings, reviews

COMMANDS = [*ratings.COMMANDS, *leaderboards.COMMANDS, *reviews.COMMANDS]
