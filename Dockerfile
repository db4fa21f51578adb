# This file has never been built by a container engine; docs/deploy.md says what has been tested.
FROM rust:1.94-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY tests tests
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group chatspool \
 && install -d -m 700 -o chatspool -g chatspool /data
COPY --from=build /source/target/release/chatspool /usr/local/bin/
USER 10001:10001
ENV CHATSPOOL_LISTEN=0.0.0.0:3000 CHATSPOOL_DATA_DIR=/data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["chatspool"]
CMD ["serve"]
