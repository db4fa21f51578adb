# shellcheck shell=bash source-path=SCRIPTDIR
# `cargo install` works from a git URL of the last commit, and from `cargo package`.
. packaging/checks/common.sh

# A debug build is far quicker. Without debug assertions it embeds the pages, as a release does.
installs() {
  cargo install --quiet --locked --debug --force --root "$work" --target-dir "$TARGET/install" \
    --config profile.dev.package.chatspool.debug-assertions=false \
    --config profile.dev.package.rust-embed.debug-assertions=false "$@"
}
works() {
  start_server env -C / "$work/bin/chatspool" serve
  relays_and_serves_pages "$url"
  stop_server
  pass "installed from $1, it relays chat and serves the pages"
}
start_fake

git clone --quiet --bare . "$work/chatspool.git"
installs --git "file://$work/chatspool.git" --rev "$(git rev-parse HEAD)" chatspool
works "a git URL"

cargo package --quiet --locked --no-verify --allow-dirty -p chatspool --target-dir "$work"
mkdir "$work/crate" && tar -xmf "$work"/package/chatspool-*.crate -C "$work/crate" --strip-components 1
installs --path "$work/crate"
rm -r "$work/crate"
works "a crate of $(du -h "$work"/package/chatspool-*.crate | cut -f1) whose source is gone"
