PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
STUDY ?= flights
BENCH ?= commands gbm scorer tuning racing expected_score predict suite report load agents agents_learning bands transformer backtest calibration

# A table study needs neither JAX nor the price data, so it does not wait for them to install.
STUDY_FILE := $(firstword $(wildcard experiments/$(STUDY).toml $(STUDY)))
EXTRA := $(if $(STUDY_FILE),$(shell grep -Eq '^name *= *"(market|rules|episodes|forex)"' "$(STUDY_FILE)" && echo trading))
option = $(if $($(1)),$(2) "$($(1))")

.PHONY: help experiment reproduce test lint docs bench

help:
	@echo "make experiment [SIZE=100K] [STUDY=flights] [TRIALS=n] [REPEATS=n] [FULL=1] [JOBS=n] [OUT=dir]"
	@echo "                           run a study and write its report"
	@echo "make reproduce [DATA=dir] [ONLY=name] [JOBS=n]"
	@echo "                           make the reference results in results/; about two hours, and resumable"
	@echo "make test                  run the tests"
	@echo "make lint                  ruff, mypy and the import rules"
	@echo "make docs                  write docs/reference/ from the code, and build the manual into build/site"
	@echo "make bench [BENCH=gbm]     measure against peers; leave the machine idle meanwhile"

experiment: $(VENV)/.has-$(or $(EXTRA),core)
	@$(BIN)/lab run "$(STUDY)" $(call option,SIZE,--size) $(call option,TRIALS,--trials) \
		$(call option,REPEATS,--repeats) $(if $(filter-out 0,$(FULL)),--full) $(call option,JOBS,--jobs) \
		$(call option,OUT,--out)

reproduce: $(VENV)/.has-dev
	@$(BIN)/python -m reproduce $(call option,DATA,--data) $(if $(ONLY),--only $(ONLY)) $(call option,JOBS,--jobs)

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.has-dev
	$(BIN)/python -m tools.reference
	rm -rf build/pages && mkdir -p build/pages
	tar -cf - --exclude=results/runs README.md CHANGELOG.md docs results | tar -xf - -C build/pages
	$(BIN)/zensical build --strict --clean

bench: $(VENV)/.has-bench
	@set -e; for name in $(BENCH); do echo "## $$name"; $(BIN)/python -m benchmarks.$$name; done

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Overfit Lab needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

# pip compiles to bytecode on one core, and the libraries' own tests too, which is half of its time.
# A file that does not compile is no failure: a library may ship one for another Python.
$(VENV)/.has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	@echo "Installing into $(VENV); this happens once."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile \
		-e ".$(if $(filter core,$*),,[$*])"
	@$(BIN)/python -m compileall -qq -j 0 -x '[/\\]tests[/\\]' lab $(VENV) || true
	@touch $@
