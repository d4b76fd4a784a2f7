"""The operator's commands, each of which runs once and ends."""
