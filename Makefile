# Each target creates .venv and installs what it needs. `make PYTHON=...` chooses the interpreter.

LESSON ?= 1
LESSONS ?= all
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11 python
BIN := .venv/bin
export NO_MKDOCS_2_WARNING := 1

.PHONY: help demo test test-slow test-all test-chat test-exercises test-browser bench soak generated lint site preview install

help:
	@echo "make demo [LESSON=3]  run a lesson against the scripted model; needs no key"
	@echo "make test             run the quick tests of the lessons, the agent and the tools"
	@echo "make test-slow        run what that leaves out: load, demos, ship and the package"
	@echo "make test-all         run each lesson's tests on that lesson, every later one and the agent"
	@echo "make test-chat [ALL=1] run some, or all, tests of behaviour over Chat Completions"
	@echo "make test-exercises   prove that every starter fails and every solution passes"
	@echo "make test-browser     build the site and test it in Chromium, which must be on PATH"
	@echo "make bench [WRITE=1]  measure speed, memory and cost; WRITE=1 updates docs/performance.md"
	@echo "make soak [WRITE=1]   run the agent under faults; WRITE=1 updates docs/performance.md"
	@echo "make generated        rewrite the values in docs/limits.md, and the README's picture"
	@echo "make lint             check style, types and the agent's layers"
	@echo "make site             build the site into site/"
	@echo "make preview          serve the site, and rebuild it when a file changes"
	@echo "make install          only set up .venv"

demo: .venv/installed
	@$(BIN)/oneloop demo "$(LESSON)"

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -rfE

test-slow: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal --slow only -rfEs

test-all: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal --slow too --lessons $(LESSONS) tests/test_s[0-9][0-9]_*.py

# By default the lessons in which the wire matters most, through the relay, and the agent's loop.
CHAT_SOME := tests/test_s01_*.py tests/test_s08_*.py tests/test_s13_*.py tests/agent/loop/test_request.py
CHAT_ALL := --slow too tests/test_s[0-9][0-9]_*.py tests/agent
test-chat: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal --wire chat $(if $(filter 1,$(ALL)),$(CHAT_ALL),$(CHAT_SOME))

test-exercises: .venv/installed-dev
	$(BIN)/pytest -n auto tests/course/test_exercises.py --exercises

# The site as Pages would publish it, under the sub-path at which tests/site/browser.py serves it.
test-browser: export ONELOOP_SITE_URL := https://pages.example/some/course/
test-browser: export ONELOOP_REPOSITORY := https://git.example/some/course.git
test-browser: export ONELOOP_SITE := .cache/test-site
test-browser: .venv/installed-dev
	$(BIN)/mkdocs build --strict --site-dir $(ONELOOP_SITE)
	$(BIN)/pytest -n 2 tests/site/test_browser*.py

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed $(if $(filter 1,$(WRITE)),--write)
	$(BIN)/python -m benchmarks.scale $(if $(filter 1,$(WRITE)),--write)
	$(BIN)/python -m benchmarks.parallel $(if $(filter 1,$(WRITE)),--write)
	$(BIN)/python -m benchmarks.rewind $(if $(filter 1,$(WRITE)),--write)
	$(BIN)/python -m benchmarks.sandbox $(if $(filter 1,$(WRITE)),--write)

soak: .venv/installed
	$(BIN)/python -m benchmarks.soak $(if $(SEED),--seed "$(SEED)") $(if $(filter 1,$(WRITE)),--write)

generated: .venv/installed
	$(BIN)/python -m oneloop.tool_schemas
	$(BIN)/python -m oneloop.site.limits
	$(BIN)/python -m oneloop.site.picture

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy oneloop benchmarks mkdocs_hook.py s[0-9][0-9]_*/*.py docs/electives/platform/*.py
	$(BIN)/lint-imports

site: .venv/installed
	$(BIN)/mkdocs build --strict
	@echo "The site is in site/. To read it in a browser: make preview"

preview: .venv/installed
	$(BIN)/mkdocs serve

install: .venv/installed-dev

.venv/installed: requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing the course's packages into .venv. The first time takes about a minute."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	@echo "Installing the development tools into .venv."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@touch $@

# The target is pip because a venv that failed halfway has a python but no pip.
$(BIN)/pip:
	@for python in $(PYTHON); do \
		if "$$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then \
			exec "$$python" -m venv .venv; \
		fi; \
	done; \
	echo "One Loop needs Python 3.11 or later, and found none among: $(PYTHON)" >&2; \
	echo "Install one, or name it: make $(MAKECMDGOALS) PYTHON=/path/to/python" >&2; \
	exit 1
