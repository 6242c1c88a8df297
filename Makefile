# Each target sets up what it needs, given Rust and Python 3. Only `test-slurm` needs root.

PYTHON ?= python3
TARGET := $(or $(CARGO_TARGET_DIR),target)
NIMSWEEP := $(TARGET)/release/nimsweep
VENV := .venv/installed
WHEELS := $(TARGET)/wheels
FREE_THREADED_PYTHON ?= python3.14t
# On Linux, zig links against glibc 2.28, so that the wheel also installs on RHEL 8.
MANYLINUX := $(if $(filter Linux,$(shell uname -s)),--zig --compatibility manylinux_2_28)
BUILD_WHEEL := PATH="$(CURDIR)/.venv/bin:$$PATH" maturin build --release $(MANYLINUX)
OGSOLVE := target/peer/bin/ogsolve

.PHONY: build survey wheel wheel-free-threaded test test-install test-slurm certify bench late-proofs lint


build:
	cargo build --release --locked

survey: build
	"$(NIMSWEEP)" run
	"$(NIMSWEEP)" report data/split-survey-2000

# One file for every Python from 3.11 that has the GIL, which installs without Rust.
wheel: $(VENV)
	rm -rf "$(WHEELS)"
	$(BUILD_WHEEL) --interpreter .venv/bin/python --out "$(WHEELS)"

# Free-threaded Python cannot load that wheel, so each of its versions needs a wheel of its own.
wheel-free-threaded: $(VENV)
	$(BUILD_WHEEL) --interpreter $(FREE_THREADED_PYTHON) --out "$(WHEELS)-free-threaded"

# The Rust tests run with overflow checks.
# The tests of the report page need Chromium on PATH, and are skipped without it.
test: build wheel
	cargo test --locked
	.venv/bin/pip install --quiet --disable-pip-version-check --force-reinstall --no-deps "$(WHEELS)"/*.whl
	NIMSWEEP="$$(realpath "$(NIMSWEEP)")" .venv/bin/pytest

# The README's Python, in fresh environments: from the wheel, and from this clone's git URL.
test-install: wheel
	CARGO_TARGET_DIR="$$(realpath "$(TARGET)")" WHEELS="$$(realpath "$(WHEELS)")" .venv/bin/pytest -m install tests/python/test_install.py

# Starts a one-node cluster on loopback, from Debian's slurmctld, slurmd, slurm-client and munge.
test-slurm:
	cargo test --locked --test cli slurm -- --ignored

# Builds the Lean proofs, and with DIR=… checks that dataset's proofs.
# ONLY='RULE|RULE' selects games, and RECORD=1 adds the accepted claims to checks.parquet.
certify: $(if $(DIR),build)
	NIMSWEEP="$(NIMSWEEP)" scripts/certify.sh $(if $(DIR),"$$DIR") $(if $(value ONLY),--only "$$ONLY") $(if $(filter-out 0,$(RECORD)),--record)

# For a machine that is otherwise idle. ONLY=… chooses some sections.
bench: build $(VENV) $(OGSOLVE)
	cargo build --release --locked --example compare_engines
	.venv/bin/python benches/peer.py "$(NIMSWEEP)" $(OGSOLVE) "$(TARGET)/release/examples/compare_engines" \
		$(if $(ONLY),--only $(ONLY))

# Takes about a quarter of an hour on two cores.
late-proofs: $(VENV) $(OGSOLVE)
	.venv/bin/python benches/late_proofs.py data/four-digits $(OGSOLVE)

# The peer is GPL, and is only ever run as a program of its own.
$(OGSOLVE):
	RUSTFLAGS="-C target-cpu=native" cargo install ogsolve --version 0.0.7 --root target/peer --target-dir target/peer/build

lint: $(VENV)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked -p nimsweep --all-targets --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --lib --document-private-items
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

$(VENV): requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --requirement requirements.txt
	touch $@
