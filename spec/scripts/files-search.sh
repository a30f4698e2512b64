# shellcheck shell=sh
# Prints each file under $1 that matches the glob $2, at most $3 levels down.
[ -e "$1" ] || missing "$1"
[ -r "$1" ] || { echo "$1: Permission denied" >&2; exit 1; }
pattern=${2#'**/'}
case $pattern in */*) by=-path pattern="*/$pattern" ;; *) by=-name ;; esac
find -H "$1" -maxdepth "$3" "$by" "$pattern" -type f -print0 | tr '\n\0' '\0\n' | LC_ALL=C sort
