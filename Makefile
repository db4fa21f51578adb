CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
LISTEN ?= 127.0.0.1:3000

.PHONY: run test lint demo check-clients soak fuzz

run: ## Serve on 127.0.0.1:3000, with the store in data/store; ARGS adds flags
	$(CARGO) run --release --locked -- serve --data-dir data/store $(ARGS)

test: ## Every test that needs only Rust
	$(CARGO) test --workspace --locked

lint: node_modules/.package-lock.json ## rustfmt, clippy and eslint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	npm run --silent lint

demo: ## The real server against a fake YouTube; LISTEN sets the address
	$(CARGO) build --workspace --locked
	@exec tests/fake-youtube/demo $(TARGET)/debug $(LISTEN)

# It builds just what `make test` does, so that neither rebuilds after the other.
check-clients: node_modules/.package-lock.json ## The tests that need Node 20 and curl
	$(CARGO) test --workspace --locked --no-run --quiet
	BINARIES=$(TARGET)/debug npm test --silent

soak: ## A long run of the release binary against the fake; ARGS adds flags
	$(CARGO) build --release --locked
	$(CARGO) run --release --locked -p soak -- $(TARGET)/release/chatspool $(ARGS)

fuzz: ## Fuzz the parsers
	fuzz/run

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
