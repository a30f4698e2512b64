# shellcheck shell=sh
# Prints $1, or the home directory if that is empty, and all that is up to five levels below it, sorted.
# A NUL stands for a line break within a name.
start=${1:-$PWD}
[ -e "$start" ] || missing "$start"
[ -r "$start" ] || { echo "$start: Permission denied" >&2; exit 1; }
find -H "$start" -maxdepth 5 -print0 | tr '\n\0' '\0\n' | LC_ALL=C sort
