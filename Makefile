PYTHON ?= $(or $(wildcard .tools/python/bin/python3),python3)
VENV ?= .venv
ROWS ?= $(if $(ARGS),all,some)
BIN := $(VENV)/bin
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
export PATH := $(CURDIR)/.tools/node/bin:$(PATH)
# Without bytecode, every worker of pytest would compile all the tests at each run.
unexport PYTHONDONTWRITEBYTECODE
LLVM = $(shell rustc -vV 2>/dev/null | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
TOOLCHAINS = .tools/node/bin/node .tools/gradle/bin/gradle .tools/shells/bin/fish .tools/git/bin/git \
	.tools/checkers/bin/just .tools/actions/bin/act \
	$(if $(LLVM),.tools/llvm-cov/bin/cargo-llvm-cov)
# Or several workers would compile the standard library at once. The settings are those of tests/rig/native.py.
WARM_GO = GOCACHE="$(CURDIR)/.tools/cache/go-build" GOFLAGS=-trimpath go test -run=NONE unicode/utf16 >/dev/null

.PHONY: demo test quick lint bench fuzz reference picture programs

demo: $(VENV)/installed
	$(BIN)/longrein demo

test:
	@$(MAKE) --no-print-directory programs & $(MAKE) --silent $(VENV)/installed-dev; status=$$?; wait; exit $$status
	$(BIN)/pytest -n auto --rows=$(ROWS) $(ARGS)

quick: $(VENV)/installed-dev
	$(BIN)/pytest -n auto -m "quick and not programs" $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev programs
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/hooks.py
	$(BIN)/python benchmarks/agents.py
	$(BIN)/python benchmarks/ai.py
	$(BIN)/python benchmarks/verify.py
	$(BIN)/python benchmarks/efficacy.py
	$(BIN)/python benchmarks/serve.py
	$(BIN)/python benchmarks/github.py
	$(BIN)/python benchmarks/web.py
	$(BIN)/python benchmarks/memory.py $(ARGS)
	$(BIN)/python benchmarks/parallel.py

fuzz: $(VENV)/installed-dev
	$(BIN)/python -m pip install --quiet atheris==3.0.0
	for parser in shell reports workflows records; do $(BIN)/python tests/fuzz.py $$parser || exit; done

reference: $(VENV)/installed
	$(BIN)/python docs/tools/write_reference.py

picture: $(VENV)/installed-dev
	$(BIN)/python docs/tools/draw_demo.py > docs/demo.svg
	$(BIN)/python docs/tools/draw_page.py

# What cannot be had is passed over, and tried again next time. Its tests skip, and name it.
programs:
	-@$(MAKE) --no-print-directory --keep-going .tools/poetry/installed $(if $(CONDA),$(TOOLCHAINS))
	-@if node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)' 2>/dev/null; \
		then $(MAKE) --no-print-directory .tools/installed .tools/github/schema.graphql; \
		else echo "Install Node 24 or micromamba to test with the agents and with JavaScript."; fi
	-@$(if $(shell command -v go),$(WARM_GO))

.tools/node/bin/node: PACKAGES = nodejs=24
.tools/gradle/bin/gradle: PACKAGES = gradle
.tools/git/bin/git: PACKAGES = "git>=2.54"
.tools/shells/bin/fish: PACKAGES = zsh fish
.tools/checkers/bin/just: PACKAGES = just golangci-lint
.tools/actions/bin/act: PACKAGES = act=0.2.87 actionlint=1.7.12
# Its LLVM has to be the one that rustc uses.
.tools/llvm-cov/bin/cargo-llvm-cov: PACKAGES = cargo-llvm-cov llvm-tools=$(LLVM)
$(TOOLCHAINS):
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/$(dir $(@D))" --override-channels --channel conda-forge $(PACKAGES)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: requirements-dev.txt $(VENV)/installed
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@

.tools/installed: tests/programs/package.json
	mkdir -p .tools
	cp $< .tools/package.json
	cd .tools && npm install --no-package-lock --no-audit --no-fund
	touch $@

# GitHub's own descriptions of its API. Unpacked whole, they would take 400 MB.
.tools/github/schema.graphql:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf $$(npm pack --silent @octokit/openapi@24.0.0) --strip-components=2 package/generated/api.github.com.json
	cd $(@D) && tar -xzf $$(npm pack --silent @octokit/graphql-schema@16.0.0) --strip-components=1 package/schema.graphql
	rm $(@D)/*.tgz

.tools/poetry/installed: tests/programs/requirements-poetry.txt
	$(PYTHON) -m venv .tools/poetry
	.tools/poetry/bin/python -m pip install --quiet --requirement $<
	touch $@
