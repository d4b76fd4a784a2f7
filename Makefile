.PHONY: demo test install kernels

# The tests start hundreds of processes, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$python && break; done)

# `make demo FILE=reviews.csv` streams your own file.
demo: install
	.venv/bin/fairstars demo $(if $(FILE),"$(FILE)")

test: kernels
	.venv/bin/python -m pytest --numprocesses 3 --dist loadfile

# Else each process of the first tests would compile its own.
kernels: install
	.venv/bin/python -c 'from fairstars import Model; Model.load()'
	.venv/bin/python -c 'from fairstars.store.writing.warming import warm_up; warm_up()'

install: .venv/installed

.venv/installed: pyproject.toml | .venv/bin/pip
	@echo "Installing Fairstars in .venv; the first time takes a minute or two."
	.venv/bin/python -m pip install --quiet --editable '.[dev]'
	@touch $@

# Debian and Ubuntu ship Python without ensurepip. There, take pip from the system's own pip, or
# else from the package that holds its wheel, which needs no root to download and unpack.
.venv/bin/pip:
	@test -n "$(PYTHON)" || { echo "Fairstars needs Python 3.11 or newer on PATH." >&2; exit 1; }
	$(PYTHON) -m venv --without-pip .venv
	@.venv/bin/python -m ensurepip --default-pip >/dev/null 2>&1 \
	|| $(PYTHON) -m pip --python .venv/bin/python install --quiet pip 2>/dev/null \
	|| (cd .venv && apt-get download -qq python3-pip-whl && dpkg -x python3-pip-whl*.deb pip-whl \
		&& bin/python "$$(ls pip-whl/usr/share/python-wheels/pip-*.whl)/pip" install --quiet --ignore-installed pip) \
	|| { echo "This Python has no pip. Install python3-venv, and run make again." >&2; exit 1; }
