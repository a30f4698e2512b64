# shellcheck shell=bash disable=SC2154,SC2231
# Succeeds only if every pipe of the pids in $tree could be examined and none has unread bytes. It
# takes no arguments: process_tree_find.sh sets $tree.
for pid in $tree; do
  for file in /proc/$pid/fd/*; do
    [ -p "$file" ] || continue
    { read -r -t 0; [ $? = 1 ]; } 2>/dev/null <>"$file" || exit 1
    examined=yes
  done
done
[ "$examined" ]
