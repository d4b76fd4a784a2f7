"""Fetch things once into the user's cache folder."""

import asyncio
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import click
import platformdirs

from fairstars.errors import FairstarsError
from fairstars_app.local.disk import needing_space
from fairstars_app.local.locks import locked


def cache_folder() -> Path:
    chosen = os.environ.get("FAIRSTARS_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("fairstars")


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` has completed. Of two callers one waits; half a folder is redone."""
    folder = cache_folder() / name
    # A mark, not a rename: conda packages have their final path written into them.
    complete = folder / ".complete"
    if not complete.exists():
        with locked(folder.with_name(f"{name}.lock")):
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                with needing_space(folder):
                    folder.mkdir()
                    fill(folder)
                    complete.touch()
    return folder


def from_conda_forge(name: str, *specs: str) -> Path:
    """A folder with these conda-forge packages installed in it."""

    async def install(folder: Path) -> None:
        import rattler

        click.echo(f"Downloading {name} from conda-forge (first start only)...", err=True)
        packages = folder / ".downloads"
        try:
            records = await rattler.solve(
                ["conda-forge"],
                specs,
                gateway=rattler.Gateway(cache_dir=packages / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, folder, cache_dir=packages / "packages")
        except Exception as error:  # Rattler's errors share no base class.
            raise FairstarsError(
                f"could not download {name} from conda-forge: {error}\n"
                "Check the network and try again, or install it yourself on PATH."
            ) from None
        shutil.rmtree(packages, ignore_errors=True)

    return cached(name, lambda folder: asyncio.run(install(folder)))
