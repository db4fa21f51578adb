FROM docker.io/library/rust:1.94-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
# Cargo reads the manifest of every member of the workspace.
COPY tests tests
RUN cargo build --release --locked

FROM docker.io/library/debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group chatspool \
 && install -d -m 700 -o chatspool -g chatspool /data
COPY --from=build /source/target/release/chatspool /usr/local/bin/
USER 10001:10001
# Large imports and exports spill to temporary files, and the root may be read-only.
ENV CHATSPOOL_LISTEN=0.0.0.0:3000 CHATSPOOL_DATA_DIR=/data TMPDIR=/data
VOLUME /data
EXPOSE 3000
# A store that 0.1 did not close is read whole before the server answers.
HEALTHCHECK --interval=30s --timeout=25s --start-period=10m CMD ["chatspool", "health"]
ENTRYPOINT ["chatspool"]
CMD ["serve"]
