# shellcheck shell=sh
# Prints the path of each directory that cannot be listed, ended by two slashes. The arguments are find's
# tests for directories not to enter. find's own complaints are about the same directories.
find . \( -name .git "$@" \) -prune -o -type d -exec sh -c '
  for directory; do
    [ -r "$directory" ] && [ -x "$directory" ] || printf "%s//\n" "$directory"
  done' sh {} + 2>/dev/null || true
