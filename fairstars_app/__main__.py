"""`python -m fairstars_app` is the `fairstars` command."""

from fairstars_app.cli import main

main(prog_name="fairstars")
