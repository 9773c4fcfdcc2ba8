# Each target installs what it needs into $(VENV). ROS is the sourced one, or else wheels of it.
#
#   make demo [TEACH=recording TEST=recording]   Teach the real nodes, then test them.
#             [TOPIC=/camera/image_raw]          Choose among a bag's sensors.
#             [WEB=1 [WEB_ADDRESS=0.0.0.0]]      Go on running, with the page.
#   make test [TESTS=test/nodes] [WORKERS=0]     Lint, check types and run the tests.
#   make test-oldest                             Run the tests on Jazzy's library versions.
#   make test-aarch64 [TESTS=test/kernels]       Test the numerical code under qemu-user.
#   make bench [GROUPS='crfh ros']               Time us beside the peers.
#   make soak [MINUTES=20]                       Run the nodes for long, and mistreat them.
#   make tables                                  Rewrite the parameter tables of docs/nodes.md.

SHELL := bash
# Compiling overlaps installing, and linting overlaps building.
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += --jobs=2
endif
# Packages are installed without bytecode, so each module is compiled on its first import.
unexport PYTHONDONTWRITEBYTECODE
PYTHON ?= python3
VENV ?= .venv
OUT ?= .
LIBRARIES ?= demo
MINUTES ?= 20
# Processes that run tests. The tests of nodes mostly wait, so three keep two cores busy.
WORKERS ?= 3
WEB_ADDRESS ?= 127.0.0.1

BIN := $(abspath $(VENV))/bin
ACTIVATE := source $(BIN)/activate
ifndef ROS_DISTRO
ACTIVATE += && export AMENT_PREFIX_PATH=$(abspath $(VENV)) CMAKE_PREFIX_PATH=$(abspath $(VENV))
# The generated messages compile faster as one file, in which they repeat declarations.
UNITY := -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_CXX_FLAGS=-w
endif
INSTALLED := $(ACTIVATE) && source $(OUT)/install/setup.bash
# The benchmarks start nodes with the modules in scripts/, as the demo and the tests do.
BENCHMARK := $(INSTALLED) && PYTHONPATH=scripts:$$PYTHONPATH python
HAS := $(VENV)/.has

.PHONY: demo test lint pytest test-oldest test-aarch64 bench soak tables build extensions

demo: build
	@$(INSTALLED) && python scripts/demo.py --teach "$$TEACH" --test "$$TEST" --topic "$$TOPIC" \
	  --web "$(if $(filter-out 0 false,$(WEB)),$(WEB_ADDRESS))"

test: lint pytest

lint: $(HAS)-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# -P keeps the source folder from hiding the installed package and its messages.
pytest: $(HAS)-test build | $(if $(filter test lint,$(MAKECMDGOALS)),lint)
	$(INSTALLED) && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -P -m pytest \
	  -p xdist --numprocesses $(WORKERS) --dist loadfile $(TESTS)

test-oldest:
	env -u ROS_DISTRO $(MAKE) pytest VENV=.venv-oldest OUT=.venv-oldest LIBRARIES=oldest

test-aarch64: $(HAS)-$(LIBRARIES)
	$(ACTIVATE) && scripts/test_aarch64.sh $(OUT)/build/aarch64 \
	  $(or $(TESTS),test/features test/kernels test/learners)

bench: $(HAS)-bench build
	@$(BENCHMARK) benchmarks/run.py $(GROUPS)

soak: build
	@$(BENCHMARK) benchmarks/soak.py --minutes $(MINUTES)

tables: build
	@$(INSTALLED) && python scripts/parameter_tables.py

# BUILD_TESTING only adds linters for the generated code, which the wheels lack.
# Without MAKEFLAGS, colcon would use one core for as long as the load average is high.
build: $(HAS)-$(LIBRARIES) extensions
	@$(ACTIVATE) && MAKEFLAGS=-j$$(nproc) python -P -m colcon --log-level error --log-base $(OUT)/log \
	  build --paths . --build-base $(OUT)/build --install-base $(OUT)/install \
	  --event-handlers desktop_notification- \
	  --cmake-args -Wno-dev -DBUILD_TESTING=OFF -DPython3_EXECUTABLE=$(BIN)/python $(UNITY)

# The folders are those of CMakeLists.txt, which then finds the Cython modules up to date.
extensions: $(HAS)-compile-$(LIBRARIES)
	@$(BIN)/python -W ignore setup.py --quiet build_ext \
	  --build-lib $(OUT)/build/oisvm_place/library --build-temp $(OUT)/build/oisvm_place/setuptools

$(BIN)/python:
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)

$(HAS)-$(LIBRARIES): $(HAS)-compile-$(LIBRARIES)
$(HAS)-test $(HAS)-bench: $(HAS)-$(LIBRARIES)

$(HAS)-%: pyproject.toml scripts/install.py $(wildcard scripts/*.txt) | $(BIN)/python
	@env -u MAKEFLAGS $(BIN)/python scripts/install.py $*
	@touch $@
