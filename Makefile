# SPDX-License-Identifier: GPL-2.0
#
# The entry points. The work is done in Python: see docs/installing.md.

PYTHON := .venv/bin/python
BUILD := $(PYTHON) -m tlbtrap build

# Each target sets up its own jobs, and no others: see docs/installing.md.
SETUP := scripts/setup.sh
FOR_KERNEL := kernel linux
FOR_RUN := tools $(FOR_KERNEL) vm
FOR_BUILD := $(FOR_RUN) bpf
# The tests of the build run its real code on a fake Linux, so they need the kernel's build tools.
FOR_CHECK := tools bpf kernel check
FOR_TEST := $(FOR_BUILD) check test

.PHONY: help setup demo check test stress planted-faults fuzz bench policies models contiguitas tables \
	lint build deb check-options check-versions kernel-tree export-patches plain-patches

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s%s\n", $$1, $$2 }' Makefile

demo: ## set up, build, run the main job, print the report
	@$(SETUP) $(FOR_RUN) demo
	@$(BUILD)
	@$(PYTHON) benchmarks/demo.py

check: ## all the tests that need no VM
	@$(SETUP) $(FOR_CHECK)
	@$(BUILD) --tools
	@$(PYTHON) -m pytest -m 'not vm' --numprocesses=auto $(PYTEST_ARGS)

test: ## set up, build both kernels, run the tests (PYTEST_ARGS='-k NAME' picks some)
	@$(SETUP) $(FOR_TEST)
	@$(BUILD)
	@$(BUILD) --debug
	@$(PYTHON) -m pytest $(or $(PYTEST_ARGS),--numprocesses=auto)

stress: ## the long stress suite, which takes hours
	@$(SETUP) $(FOR_TEST) stress deb
	@$(BUILD)
	@$(BUILD) --debug
	@$(PYTHON) -m pytest --long -m long -v $(PYTEST_ARGS)

planted-faults: ## check that the tests catch each planted fault
	@$(SETUP) $(FOR_TEST) patches
	@$(PYTHON) scripts/planted_faults.py $(FAULTS)

fuzz: ## fuzz the parsers and the kernel's interfaces (MINUTES=60; PARTS='specs traces' picks some)
	@$(SETUP) $(FOR_RUN) fuzz
	@$(BUILD) --debug
	@PYTHONPATH=tests $(PYTHON) -m fuzz --minutes $(or $(MINUTES),60) $(PARTS)

bench: ## measure speed against the targets (PARTS='trap replay' picks some)
	@$(SETUP) $(FOR_RUN) programs bench validate modules
	@$(BUILD)
	@$(PYTHON) benchmarks/bench.py $(PARTS)

policies: ## compare the paging policies against their targets (PARTS='hog' picks some)
models: ## check the walker, the coalescing TLBs and the escape filter (PARTS='escape' picks some)
contiguitas: ## confinement beside stock Linux and a fixed split (PARTS='burst' picks some)

# Each is a set in benchmarks/experiments/sets.toml. A stored run is never made again, so each make
# takes a new folder, or it would show the figures of an older kernel. OUT=DIR carries on in DIR.
policies models contiguitas:
	@$(SETUP) $(FOR_BUILD) reproduce
	@$(BUILD)
	@$(PYTHON) -m tlbtrap reproduce $(or $(addprefix $@/,$(PARTS)),$@) \
		--output "$(or $(OUT),reproduced/$@-$(shell date +%Y%m%d-%H%M%S))"

tables: ## rewrite the manual's tables from the runs in docs/results
	@$(SETUP) tools
	@$(PYTHON) scripts/tables.py

lint: ## ruff, mypy, import-linter, checkpatch, sparse and W=1 (LINTERS='ruff mypy' picks some)
	@$(SETUP) $(FOR_KERNEL) lint
	@$(PYTHON) scripts/lint.py $(LINTERS)

build: ## build the kernel, the module and the tools
	@$(SETUP) $(FOR_BUILD)
	@$(BUILD)

deb: ## package the kernel, headers and module in dist/ (CONFIG=FILE; by default this machine's)
	@$(SETUP) $(FOR_KERNEL) deb
	@$(BUILD) --deb dist $(if $(CONFIG),--config "$(CONFIG)")

setup: ## set up for every target (JOBS='reproduce bpf' picks some jobs)
	@$(SETUP) $(or $(JOBS),all)

check-options: ## build the kernel with each of our options off
	@$(SETUP) $(FOR_KERNEL)
	@$(PYTHON) scripts/check_options.py $(CASES)

check-versions: ## build and boot other Linux 6.12.y sources
	@$(SETUP) $(FOR_BUILD)
	@$(PYTHON) scripts/check_versions.py $(SOURCES)

kernel-tree: ## make a git tree of Linux with the patches as commits
	@$(SETUP) $(FOR_KERNEL) patches
	@$(PYTHON) scripts/patches.py kernel-tree

export-patches: ## write that tree's commits back as patch files
	@$(SETUP) $(FOR_KERNEL) patches
	@$(PYTHON) scripts/patches.py export-patches

plain-patches: ## print the series, new files included, as a mailbox for git am
	@$(SETUP) $(FOR_KERNEL) patches
	@$(PYTHON) scripts/patches.py plain-patches
