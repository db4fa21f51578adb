# Installing and packaging. The Makefile includes this.
CARGO ?= cargo
TARGET ?= $(or $(CARGO_TARGET_DIR),target)
PREFIX ?= /usr/local
DIST := $(TARGET)/dist

# Zig is the C compiler and the linker of a release. Debian's cross-compiler would link ARMv7 code into the armhf build,
# which a Pi 1 or Zero cannot run, and would ask for the builder's own glibc. This one is that of Debian 11.
GLIBC := 2.31
ARCHITECTURES ?= amd64 arm64 armhf
HOST = $(shell dpkg --print-architecture)
TRIPLE_amd64 := x86_64-unknown-linux-gnu
TRIPLE_arm64 := aarch64-unknown-linux-gnu
TRIPLE_armhf := arm-unknown-linux-gnueabihf
binary = $(TARGET)/$(TRIPLE_$1)/release/chatspool

.PHONY: release install uninstall deb dist check-packaging check-openapi check-install check-size check-dist check-service

release: ## Build the release binary
	$(CARGO) build --release --locked

# It does not build, since root seldom has a Rust toolchain.
install: ## After `make release`: install the binary, unit, settings, man pages and completions; takes PREFIX and DESTDIR
	packaging/install $(TARGET)/release/chatspool $(PREFIX) $(DESTDIR)

uninstall: ## Undo `make install`, keeping the settings and the data
	packaging/uninstall $(PREFIX) $(DESTDIR)

deb: release ## A .deb for this machine, in target/deb
	packaging/deb $(TARGET)/release/chatspool $(TARGET)/deb

# The build for this machine writes the man pages and completions for all.
dist: $(TARGET)/zig/bin/cargo-zigbuild ## A .deb and an archive for each of ARCHITECTURES, with checksums, in target/dist
	PATH="$(abspath $(<D)):$$PATH" $(CARGO) zigbuild --release --locked \
	  $(foreach each,$(sort $(HOST) $(ARCHITECTURES)),--target $(TRIPLE_$(each)).$(GLIBC))
	rm -f $(DIST)/chatspool_*
	set -e; export NATIVE=$(call binary,$(HOST)); \
	for binary in $(foreach each,$(ARCHITECTURES),$(call binary,$(each))); do \
	  packaging/deb $$binary $(DIST); \
	  packaging/archive $$binary $(DIST); \
	done
	cd $(DIST) && sha256sum chatspool_* >SHA256SUMS

$(TARGET)/zig/bin/cargo-zigbuild:
	python3 -m venv $(TARGET)/zig
	$(TARGET)/zig/bin/pip install --quiet cargo-zigbuild==0.24.1 ziglang==0.17.1

check-packaging: ## The unit, the package and its upgrade, doctor, the metrics, the alert rules, nginx and Caddy
	packaging/check

check-openapi: ## Hold /openapi.json to the server with schemathesis
	packaging/check openapi

check-install: ## `cargo install` from a git URL and from `cargo package`
	packaging/check cargo-install

check-size: release ## The release binary's size and idle memory
	packaging/check size

check-dist: dist ## What `make dist` built, with the ARM builds under qemu, on stores that this machine wrote
	packaging/check dist

check-service: deb ## The amd64 package under a real systemd, in a virtual machine; needs root
	packaging/check service
