CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
LISTEN ?= 127.0.0.1:3000
NPM := npm --prefix tests
NODE_TOOLS := tests/node_modules/.package-lock.json

.PHONY: run test test-postgres lint demo cluster-demo check-clients client-package measure-web bench soak fuzz

run: ## Serve on 127.0.0.1:3000, with the store in data/store; ARGS adds flags
	$(CARGO) run --release --locked -- serve --data-dir data/store $(ARGS)

test: ## Every test that needs only Rust
	$(CARGO) test --workspace --locked

test-postgres: ## The server's behavioural tests again, with the store in a throwaway PostgreSQL
	TEST_STORE=postgres $(CARGO) test --workspace --locked --test relay --test archive --test limits --test privacy --test outputs

lint: $(NODE_TOOLS) ## rustfmt, clippy, prettier, eslint and tsc
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	CUSTOM_LIBFUZZER_PATH=/bin/true $(CARGO) clippy --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) -- -D warnings
	$(NPM) run --silent lint

demo: ## The real server against a fake YouTube; LISTEN sets the address
	$(CARGO) build --workspace --locked
	@exec tests/fake-youtube/demo $(TARGET)/debug $(LISTEN)

cluster-demo: ## The same with three nodes, a throwaway PostgreSQL and HAProxy
	$(CARGO) build --workspace --locked
	@exec tests/fake-youtube/cluster-demo $(TARGET)/debug $(LISTEN)

# It builds just what `make test` does, so that neither rebuilds after the other.
check-clients: $(NODE_TOOLS) $(TARGET)/duckdb/bin/duckdb $(TARGET)/python ## The tests that need Node 20, curl, jq, Python, Mosquitto, Chromium, ffmpeg and mpv
	$(CARGO) test --workspace --locked --no-run --quiet
	BINARIES=$(TARGET)/debug $(NPM) test --silent

client-package: $(NODE_TOOLS) ## The client library as an npm package, in this folder
	PATH="$$PWD/tests/node_modules/.bin:$$PATH" npm pack --silent ./packaging/npm

measure-web: release $(NODE_TOOLS) ## How responsive the dashboard is, on a busy room, a huge one, 5,000 rooms and a wall for WALL_SECONDS (600)
	$(CARGO) build --release --locked -p fake-youtube
	BINARIES=$(TARGET)/release node tests/web/measure.js
	BINARIES=$(TARGET)/release node tests/web/measure-wall.js $(WALL_SECONDS)

bench soak: release ## The benchmarks, or a long run under faults, of the release binary; ARGS adds flags
	$(CARGO) run --release --locked -p $@ -- $(TARGET)/release/chatspool $(ARGS)

fuzz: ## Fuzz the parsers
	fuzz/run

$(NODE_TOOLS): tests/package-lock.json
	$(NPM) ci --no-audit --no-fund

$(TARGET)/duckdb/bin/duckdb:
	python3 -m venv $(TARGET)/duckdb
	$(TARGET)/duckdb/bin/pip install --quiet duckdb-cli==2.0.1

$(TARGET)/python: tests/node/requirements.txt
	rm -rf $@
	python3 -m pip install --quiet --target $@ --requirement $<

include packaging/packaging.mk
