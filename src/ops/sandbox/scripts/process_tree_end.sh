# shellcheck shell=sh disable=SC2086,SC2154
# Sends SIGTERM to the pids in $tree, and SIGKILL to those that remain after $3 tenths of a second.
# process_tree_find.sh sets $tree, which is split into words on purpose.
kill $tree 2>/dev/null
left=$3
for pid in $tree; do
  while [ "$left" -gt 0 ] && [ -e "/proc/$pid/cwd" ]; do sleep 0.1; left=$((left - 1)); done
  [ ! -e "/proc/$pid/cwd" ] || kill -9 "$pid" 2>/dev/null
done
exit 0
