"""What needs a process of its own: bounds checks, imports and the cache."""

import os
import stat
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def run(*arguments: str, **variables: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": str(HERE.parent.parent)} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_text_reads_or_writes_out_of_bounds():
    run(str(HERE / "fuzz.py"), NUMBA_BOUNDSCHECK="1")


def test_a_second_process_compiles_nothing_and_loads_no_training_library(starter):
    script = (
        "import sys; from fairstars.model import Model, scoring; Model.load();"
        "print(len(scoring.score_batch.stats.cache_hits), {'sklearn', 'nltk'} & set(sys.modules))"
    )
    assert run("-c", script) == "1 set()\n"


def test_with_no_writable_install_or_home_the_cache_is_a_private_folder(tmp_path):
    # A file where a folder should be stops root too, which permissions do not.
    (tmp_path / "__pycache__").touch()
    script = tmp_path / "script.py"
    script.write_text(
        "from fairstars.text.compiled import kernel\n"
        "@kernel\n"
        "def double(x): return 2 * x\n"
        "print(double(2), len(double.stats.cache_hits))\n"
    )
    nowhere = {"HOME": str(script), "XDG_CACHE_HOME": str(script), "NUMBA_CACHE_DIR": ""}
    outputs = [run(str(script), TMPDIR=str(tmp_path), **nowhere) for _ in range(2)]
    assert outputs == ["4 0\n", "4 1\n"]
    [folder] = tmp_path.glob("fairstars-kernels-*")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    folder.chmod(0o777)
    assert run(str(script), TMPDIR=str(tmp_path), **nowhere) == "4 0\n"
