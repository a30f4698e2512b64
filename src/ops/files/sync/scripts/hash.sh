# shellcheck shell=sh
# Hashes the arguments that are still regular files. Reading one that has become a pipe would block.
find "$@" -prune -type f -exec sha256sum {} +
