# shellcheck shell=sh
# Prints what a transfer must know of the sandbox. $2 is the test that the directory $1 must pass.
command -v tar >/dev/null && echo tar
command -v gzip >/dev/null && echo gzip
test "$2" "$1" && test -x "$1" || echo denied
printf 'user %s %s\n' "$(id -u):$(id -g)" "$PWD"
