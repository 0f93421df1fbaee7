PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
VERSIONS := $(abspath $(VENV))/versions
SAMPLER_PYTHON ?= $(VERSIONS)/python3.6/bin/python
OLD_PYTHON ?= $(VERSIONS)/python3.9/bin/python
NEW_PYTHON ?= $(VERSIONS)/python3.13/bin/python
unexport SAMPLER_PYTHON PYTHONDONTWRITEBYTECODE
export PATH := $(BIN):$(PATH)
export PYTHONWARNINGS := ignore:DSA is deprecated
export PYTHONPATH := $(CURDIR)/tests:$(CURDIR)/src

BUILT := $(CURDIR)/build/collection
SANITY := action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception \
	no-illegal-filenames no-smart-quotes replace-urlopen shebang symlinks use-argspec-type-path use-compat-six
LAB_PACKAGES := busybox mmdebstrap systemd-container debian-archive-keyring git iproute2 openssh-client
NEEDS_BROWSER := chromium-driver
ANSIBLES := $(VERSIONS)/oldest-ansible/ready $(VERSIONS)/newest/ready

.PHONY: help demo test quick unit page lint sanity molecule integration bench versions docs manual down lab lab-tools
.NOTPARALLEL:

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 18

demo: NEEDS_BROWSER :=
demo: lab ## boot a real pool, deploy to it and show each command at work (root, Debian or Ubuntu)
	@python -m lab.demo

test: lab ## every check and every test (root, Debian or Ubuntu)
	@$(call BESIDE,molecule,$(ANSIBLES) lint sanity page)
	@$(call BESIDE,integration,versions ONLY="not sampler")
	@$(MAKE) --no-print-directory versions ONLY=sampler

quick: lab ## the same but for the long tests and the other versions (root)
	@$(call BESIDE,molecule,lint sanity page)
	@$(call BESIDE,integration MARKS="not long",unit ONLY="not sampler")
	@$(MAKE) --no-print-directory unit ONLY=sampler

# The pool waits for half of its time, which is left to what needs no pool. The sampler's tests need a quiet machine.
BESIDE = mkdir -p build; nice $(MAKE) --no-print-directory -k $(2) >build/beside.log 2>&1 & \
	$(MAKE) --no-print-directory $(1); status=$$?; wait $$! || status=1; grep -v '%]$$' build/beside.log; exit $$status

unit: $(BIN)/ready ## the unit tests, with no root and no pool, or some with ONLY=name
	pytest -q -k "$(ONLY)" tests/unit

page: lab-tools $(BIN)/ready ## the HTML reports, driven in headless Chromium (root)
	pytest -q tests/page

lint: $(BIN)/ready ## ruff, mypy and ansible-lint
	ruff check
	ruff format --check
	mypy
	ansible-lint -q </dev/null

sanity: $(BIN)/ready ## the checks of ansible-test that need no download, on the built collection
	rm -rf $(BUILT) && ansible-galaxy collection build --output-path $(BUILT) </dev/null
	ANSIBLE_COLLECTIONS_PATH=$(BUILT) ansible-galaxy collection install --offline $(BUILT)/*.tar.gz </dev/null
	ANSIBLE_COLLECTIONS_PATH=$(BUILT) ansible-doc --json </dev/null >/dev/null \
		$(patsubst plugins/modules/%.py,poolwatch.htcondor.%,$(wildcard plugins/modules/*.py))
	cd $(BUILT)/ansible_collections/poolwatch/htcondor && git init -q && \
		ansible-test sanity --python $$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])') \
		$(addprefix --test ,$(SANITY)) </dev/null

molecule: lab-tools $(BIN)/ready ## converge, idempotence and verify for each role (root)
	@python -m lab images
	LAB_OWNER=$$$$ molecule test --all </dev/null; exit $$?

integration: lab-tools $(BIN)/ready $(if $(findstring not long,$(MARKS)),,$(ANSIBLES)) ## the tests against real daemons (root)
	pytest -v --cache-clear --durations=30 -m "$(MARKS)" tests/integration || \
		{ [ $$? = 1 ] && python -m lab.second_try -v -m "$(MARKS)"; }

bench: lab-tools $(BIN)/ready ## the benchmarks, or one with ONLY=name (root)
	python -m benchmarks $(ONLY)

versions: $(VERSIONS)/oldest/ready $(VERSIONS)/newest/ready $(SAMPLER_PYTHON) ## the unit tests with the oldest and the newest Python, and HTCondor 24.0 and 25.0
	SAMPLER_PYTHON=$(SAMPLER_PYTHON) $(VERSIONS)/oldest/bin/pytest -q -k "$(ONLY)" tests/unit
	$(VERSIONS)/newest/bin/pytest -q -k "$(ONLY)" --ignore=tests/unit/sampler tests/unit

docs: $(BIN)/ready ## write the pages of variables and of commands
	python -m manual.variables > docs/variables.md
	python -m manual.commands > docs/commands.md

manual: lab docs ## run the manual's commands in a new pool, and write their output and the pictures (root)
	python -m manual

down: ## end the test pool (root)
	@$(PYTHON) -m lab down

lab: lab-tools
	@$(PYTHON) -m lab images & $(MAKE) --no-print-directory $(BIN)/ready; status=$$?; wait $$! && exit $$status

lab-tools: ## install the Debian packages that the test pool needs (root)
	@[ "$$(id -u)" = 0 ] || { echo "The test pool needs root: use sudo. 'make unit' does not."; exit 1; }
	@command -v apt-get >/dev/null || { echo "The test pool needs Debian or Ubuntu. 'make unit' does not."; exit 1; }
	@packages="$(LAB_PACKAGES) $$(command -v chromedriver >/dev/null || echo $(NEEDS_BROWSER)) \
		$$($(PYTHON) -c 'import ensurepip' 2>/dev/null || echo python3-venv)"; \
	[ "$$(dpkg-query -Wf '$${db:Status-Status}\n' $$packages 2>&1 | sort -u)" = installed ] || { \
		echo "Installing $$packages"; apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $$packages >/dev/null; }

$(BIN)/ready: requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ansible 2.19 needs Python 3.11: set PYTHON")'
	@echo "Installing Ansible and the test tools in $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@pip install -q --disable-pip-version-check -r requirements-dev.txt
	@touch $@

$(VERSIONS)/oldest/ready: BASE = $(OLD_PYTHON)
$(VERSIONS)/oldest/ready: | $(OLD_PYTHON)
$(VERSIONS)/newest/ready: BASE = $(NEW_PYTHON)
$(VERSIONS)/newest/ready: | $(NEW_PYTHON)
$(VERSIONS)/oldest-ansible/ready: BASE = $(PYTHON)
$(VERSIONS)/%/ready: tests/versions/%.txt
	@echo "Installing $< in $(@D)"
	@$(BASE) -m venv --clear $(@D)
	@$(@D)/bin/pip install -q --disable-pip-version-check -r $<
	@touch $@

$(VERSIONS)/python%/bin/python:
	@command -v micromamba >/dev/null || { echo "The tests need Python $*: install micromamba, which gets it, or give" \
		"the paths of your own as SAMPLER_PYTHON (3.6), OLD_PYTHON (3.9) and NEW_PYTHON (3.13)"; exit 1; }
	@echo "Installing Python $* in $(VERSIONS)"
	@micromamba create -q -y -p $(VERSIONS)/python$* --override-channels -c conda-forge python=$* </dev/null
