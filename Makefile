# make              execute every chapter and build the book in _build/html
# make test         lint, check types, run the tests, run the chapters again, build the book
# make html         build the book from the notebooks as they are
# make lab          open the chapters in JupyterLab
# make kernels      compile the solver now, and not at its first use
# make headlines    rewrite the README's figures and the front page from the stored results
# make wheel        build the wheel and the source archive in dist/
# make animations   redraw the GIFs of Part I
# make pysr         create the environment in which PySR runs
# make bench        time kanode beside other libraries
#
# make CHAPTERS=book/foundations/theorem.md executes one chapter; RETRAIN=1 trains afresh.
# The first make downloads gigabytes of CUDA with torch, unless it is given TORCH=cpu.

PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.installed
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
NOTEBOOKS = $(wildcard book/*.ipynb book/*/*.ipynb)
CPU_TORCH = $(shell grep '^torch==' requirements.lock) --index-url https://download.pytorch.org/whl/cpu

# An existing environment decides the version, and otherwise the Python that would create it.
NEEDED = $(shell cat .python-version)
is_new_enough = $(shell $(1) -c 'import sys; print(sys.version_info >= ($(subst .,$(COMMA),$(NEEDED))))')
COMMA = ,
ifeq ($(wildcard $(BIN)/python),)
TOO_OLD = $(if $(filter True,$(call is_new_enough,$(PYTHON))),,kanode needs Python $(NEEDED): run make PYTHON=python$(NEEDED))
else
TOO_OLD = $(if $(filter True,$(call is_new_enough,$(BIN)/python)),,kanode needs Python $(NEEDED): delete $(VENV) and run make again)
endif

# The arrays are small, so threads cost more than they give.
export OMP_NUM_THREADS ?= 1

.PHONY: all kernels chapters headlines wheel animations html lab test lint pysr bench clean
.NOTPARALLEL:

all: chapters headlines html

$(READY): requirements.lock
	$(if $(TOO_OLD),$(error $(TOO_OLD)))
	@echo "Installing into $(VENV). Without TORCH=cpu, Linux downloads about 3 GB the first time."
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(if $(filter cpu,$(TORCH)),$(BIN)/python -m pip install --quiet --no-deps $(CPU_TORCH))
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

$(VENV)/.installed-bench: requirements-bench.lock | $(READY)
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --requirement $<
	touch $@

kernels: $(READY)
	$(BIN)/python -m kanode.engines.compiled

chapters: kernels
	$(BIN)/python -m book.execute $(CHAPTERS) $(if $(RETRAIN),--retrain)
	$(if $(RETRAIN),$(BIN)/kanode reproduce)

# These quote the ledger, which a chapter writes, so they come after the chapters.
headlines: $(READY)
	$(BIN)/python -m book.headlines
	$(BIN)/python -m book.execute --if-changed book/index.md

wheel: $(READY)
	$(BIN)/python -m build

animations: $(READY)
	$(BIN)/python -m book.foundations.animations

html: $(READY)
	$(BIN)/jupyter-book build --all --warningiserror --keep-going --quiet .

lab: html
	$(BIN)/jupyter lab _build/html/_sources/book

lint: $(READY)
	$(BIN)/ruff check . $(NOTEBOOKS)
	$(BIN)/ruff format --check . $(NOTEBOOKS)
	$(BIN)/mypy

# The browser test reads the built book, so the build comes first.
test: lint kernels html
	$(BIN)/python -m pytest -rs --numprocesses 2 --dist loadfile
	$(BIN)/python -m pytest --nbval --nbval-current-env --numprocesses 2 --dist loadfile $(NOTEBOOKS)

pysr: .pysr/conda-meta

.pysr/conda-meta:
	$(if $(CONDA),,$(error PySR's environment needs micromamba, mamba or conda on the PATH))
	$(CONDA) env create --yes --prefix "$(CURDIR)/.pysr" --file environment-pysr.yml

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks
	$(BIN)/python -m book.headlines

clean:
	rm -rf _build dist
