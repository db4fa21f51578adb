CARGO ?= cargo

.PHONY: run test lint

run: ## Serve on 127.0.0.1:3000, with the store in data/store
	$(CARGO) run --release --locked -- serve --data-dir data/store

test: ## Every test that needs only Rust
	$(CARGO) test --workspace --locked

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
