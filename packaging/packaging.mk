# Installing and packaging. The Makefile includes this.
CARGO ?= cargo
TARGET ?= $(or $(CARGO_TARGET_DIR),target)
PREFIX ?= /usr/local
ARM := aarch64-unknown-linux-gnu

.PHONY: release install uninstall deb deb-arm64 check-packaging check-openapi check-install check-size check-arm64 check-service

release: ## Build the release binary
	$(CARGO) build --release --locked

# It does not build, since root seldom has a Rust toolchain.
install: ## After `make release`: install the binary, unit, settings, man pages and completions; takes PREFIX and DESTDIR
	packaging/install $(TARGET)/release/chatspool $(PREFIX) $(DESTDIR)

uninstall: ## Undo `make install`, keeping the settings and the data
	packaging/uninstall $(PREFIX) $(DESTDIR)

deb: release ## A .deb for this machine, in target/deb
	packaging/deb $(TARGET)/release/chatspool $(TARGET)/deb

deb-arm64: ## A .deb for a Raspberry Pi, cross-built; docs/deploy.md lists what it needs
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc $(CARGO) build --release --locked --target $(ARM)
	RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' packaging/deb $(TARGET)/$(ARM)/release/chatspool $(TARGET)/deb

check-packaging: ## The unit, the package and its upgrade, doctor, the metrics, the alert rules, nginx and Caddy
	packaging/check

check-openapi: ## Hold /openapi.json to the server with schemathesis
	packaging/check openapi

check-install: ## `cargo install` from a git URL and from `cargo package`
	packaging/check cargo-install

check-size: release ## The release binary's size and idle memory
	packaging/check size

check-arm64: deb-arm64 ## The arm64 package under qemu, on a store that this machine wrote
	packaging/check arm64

check-service: deb ## The amd64 package under a real systemd, in a virtual machine; needs root
	packaging/check service
