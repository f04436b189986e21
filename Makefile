PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEVELOPING := .venv/.developing
NPM_TOOLS := tests/tools/node_modules/.installed
CONDA_TOOLS := tests/tools/.conda/.installed
VALKEY := tests/tools/.valkey/.installed
PYPI_TOOLS := tests/tools/.venv/.installed
MAC_TOOLS := tests/tools/.mac/.installed

REFERENCE := tests/tools/.reference/.installed

.PHONY: run tools test model test-model record-model lint docs bench installs soak fuzz trial

# The path reaches the shell as a variable, so spaces, quotes and dollar signs in it stay text.
run trial bench: export TARGET := $(value PROJECT)
ifdef PROJECT
run: $(INSTALLED)
	@interlinked="$$PWD/$(BIN)/interlinked"; \
	case "$$TARGET" in "~/"*) TARGET="$$HOME/$${TARGET#"~/"}" ;; esac; \
	cd -- "$$TARGET" && "$$interlinked" harness stop >/dev/null && "$$interlinked" enable && echo && \
	"$$interlinked" harness status && printf '\nThe command is %s\n' "$$interlinked"
else
run: $(DEVELOPING)
	@$(BIN)/python -m scripts.demo
endif

tools: $(NPM_TOOLS) $(CONDA_TOOLS) $(VALKEY) $(PYPI_TOOLS) $(MAC_TOOLS)

# Four workers keep two cores busy, since many tests wait for a daemon's timers.
# With PORTABLE=1, the core scenarios, or those in TESTS, run without the calls that only Linux has.
test: $(DEVELOPING) tools
	$(if $(PORTABLE),$(BIN)/python -m tests.portable,$(BIN)/pytest) -n 4 --dist load --maxschedchunk 1 $(TESTS)

model: $(DEVELOPING)
	$(BIN)/python -c 'from scripts.privacy_samples import fetch; fetch()'

test-model: model tools
	$(BIN)/pytest -n 2 -m model tests/agents/test_real_model.py

# What transformers finds in the corpus, for `test-model` to compare with. It needs 10 GB of memory.
record-model: model $(REFERENCE)
	$(BIN)/python -c 'from scripts.privacy_samples import record; record()'

lint: $(DEVELOPING) $(NPM_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m scripts.lint_idioms
	$(BIN)/lint-imports
	if [ -e $(NPM_TOOLS) ]; then $(dir $(NPM_TOOLS)).bin/biome ci --error-on-warnings interlinked_harness/install/bridges interlinked_harness/checks/warm; fi

docs: $(DEVELOPING)
	$(BIN)/python -m scripts.reference

bench: $(DEVELOPING) tools $(if $(filter privacy%,$(or $(PARTS),$(PROJECT),privacy)),model $(REFERENCE))
	@$(BIN)/python -m scripts.bench $(PARTS) $${TARGET:+--project "$$TARGET"} $(OPTIONS)

installs: $(DEVELOPING)
	@$(BIN)/python -m scripts.installs $(PYTHONS)

soak: $(DEVELOPING)
	@$(BIN)/python -m scripts.soak $(OPTIONS)

fuzz: $(DEVELOPING)
	@$(BIN)/python -m scripts.fuzz $(OPTIONS)

trial: $(DEVELOPING)
	@$(BIN)/python -m scripts.trial "$${TARGET:?Name a project: make trial PROJECT=dir}" $(OPTIONS)

$(INSTALLED): pyproject.toml interlinked_harness/hook/relay.c
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(DEVELOPING): pyproject.toml interlinked_harness/hook/relay.c
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(INSTALLED)

# Without npm or micromamba, the tests that need these programs skip and say so.
$(NPM_TOOLS): tests/tools/package-lock.json
	if command -v npm >/dev/null; then cd tests/tools && npm ci --ignore-scripts && touch node_modules/.installed; fi

# Many tests have `bin` on their PATH. The recent git is for those of reftable alone, which find it in `libexec`.
$(CONDA_TOOLS): tests/tools/conda.txt
	if command -v micromamba >/dev/null; then rm -rf $(@D) && \
	micromamba create --quiet --yes --prefix "$$PWD/$(@D)" --override-channels --channel conda-forge --file $< && \
	rm -f $(@D)/bin/git $(@D)/bin/git-* && touch $@; fi

# Valkey's package conflicts with Redis's, so it gets a folder of its own. It waits its turn at micromamba's cache.
$(VALKEY): tests/tools/valkey.txt | $(CONDA_TOOLS)
	if command -v micromamba >/dev/null; then rm -rf $(@D) && \
	micromamba create --quiet --yes --prefix "$$PWD/$(@D)" --override-channels --channel conda-forge --file $< && \
	touch $@; fi

# Apart from our own environment, since Semgrep pins libraries that we use too.
# The harness lets no tool write bytecode, so the import compiles the few modules that each run needs.
$(PYPI_TOOLS): tests/tools/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --only-binary :all: --requirement $<
	$(@D)/bin/python -I -c 'import pip_audit._cli, semgrep.console_scripts.pysemgrep, semgrep.main'
	touch $@

$(MAC_TOOLS): tests/tools/mac.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --only-binary :all: --requirement $<
	touch $@

$(REFERENCE):
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet torch==2.13.0 transformers==5.27.1 msgspec
	touch $@
