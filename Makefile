PYTHON ?= python3
# More than the cores of a small machine: providers spend much of their time waiting.
WORKERS ?= 4
ADDON_CHARTS ?= .venv/charts
BIN := .venv/bin
# The tests start Python thousands of times, and their packages are compiled on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long test-charts quick soak rules-off lint bench bench-operator bench-render lock

demo: .venv/.runtime ## Run the whole handoff in a local sandbox
	$(BIN)/python -m stacks up

test: lint ## Every check, and the tests that fit in a quarter of an hour; with THOROUGH=1, all that CI runs
	$(BIN)/python -m pytest -m "not long and not charts$(if $(THOROUGH),, and not thorough)" \
		--numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder --durations 25

test-charts: .venv/.dev ## The addons' own charts, which it fetches, under Helm and Argo CD; not part of CI
	$(BIN)/python -m tests.charts.pull $(ADDON_CHARTS) $(CHART_MIRROR)
	ADDON_CHARTS=$(ADDON_CHARTS) $(BIN)/python -m pytest -m charts --numprocesses 2 --dist loadfile

test-long: .venv/.dev ## The rest, which CONTRIBUTING.md lists
	$(BIN)/python -m pytest -m long --numprocesses $(WORKERS) --dist loadfile

quick: .venv/.dev ## The tests that start no engine
	$(BIN)/python -m pytest -m "not slow and not charts" --numprocesses 2 --dist loadfile

.PHONY: test-pods
test-pods: .venv/.dev ## The operator's image and chart on a real node; needs root, and is not part of CI
	$(BIN)/python -m tests.pods $(ARGS)

soak: .venv/.dev ## The model of a bad day, for 5,000 steps; not part of CI
	$(BIN)/python -m tests.model.soak $(ARGS)

rules-off: .venv/.dev ## Switch each rule of state off, and see the model fail; not part of CI
	$(BIN)/python -m tests.model.rules_off $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.runtime ## Compare with plain tofu and Terragrunt; not part of CI
	$(BIN)/python -m benchmarks.fleet $(ARGS)

bench-operator: .venv/.dev ## The controller under 1,500 stacks; not part of CI
	$(BIN)/python -m benchmarks.operator $(ARGS)

bench-render: .venv/.runtime ## What rendering adds to a preview; takes ARGS=FOLDER_OF_CHARTS, and is not part of CI
	$(BIN)/python -m benchmarks.render $(ARGS)

lock: ## Pin the Python dependencies again; needs uv
	uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--all-extras --output-file requirements-dev.lock pyproject.toml
	uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--constraint requirements-dev.lock --output-file requirements.lock pyproject.toml

.venv/.runtime: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock --editable .
	touch $@

.venv/.dev: .venv/.runtime requirements-dev.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-compile --requirement requirements-dev.lock
	touch $@
