# shellcheck shell=sh
# Runs the function `work` in the directory $1. Its status and all of its stderr follow its output on
# stdout, so that the caller can tell which entries failed. The caller reads them in English.
[ -e "$1" ] || missing "$1"
cd "$1" || exit
shift
export LC_ALL=C
{ complaints=$(work "$@" 2>&1 >&3); } 3>&1
printf '\0abx-report %s\n%s' "$?" "$complaints"
