# Short names for the commands in docs/rerunning.md. `make help` lists them.

PYTHON ?= python3

RUN = .venv/bin/python -m
OPTIONS = $(strip $(addprefix --chapter ,$(CHAPTER)) $(addprefix --profile ,$(PROFILE)) \
	$(addprefix --jobs ,$(JOBS)) $(ARGS))
# One process a core. The tests of a file stay in one process, so that they share their fixtures.
PYTEST = $(RUN) pytest --numprocesses $(or $(JOBS),logical) --dist loadfile

.PHONY: book test test-slow lint verify pdf bench lab clean help venv

book: venv ## Run the chapters that changed, and render _build/html
	$(RUN) bookbuild $(OPTIONS)

pdf: venv ## The same, as _build/book.pdf (needs TeX)
	$(RUN) bookbuild pdf $(OPTIONS)

verify: venv ## Run every chapter again, and compare its data with the published values
	$(RUN) bookbuild verify $(OPTIONS)

lab: venv ## Open copies of the chapters in JupyterLab
	$(RUN) bookbuild lab $(OPTIONS)

test: venv ## Run the fast tests
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: venv ## Run the tests that build books, run notebooks or drive browsers
	$(PYTEST) -m slow $(ARGS)

lint: venv ## Check style (ruff, ESLint), types (mypy) and layers (import-linter)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	.venv/bin/lint-imports
	.ci/eslint

bench: venv ## Time mfcore beside its peers
	$(RUN) benchmarks $(ARGS)

venv: ## Make .venv from requirements.txt, if it is not up to date
	@"$(PYTHON)" -m bookbuild.bootstrap

clean: ## Delete _build, but not .venv or your notebooks in lab/
	rm -rf _build

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile
	@echo
	@echo 'Options: PROFILE=quick  CHAPTER=04-holder  JOBS=2  ARGS="-p seed 7"  PYTHON=python3.12'
