# shellcheck shell=sh
# The container's entry point. It saves the script $1 and runs it with the other arguments, so that
# `ps` shows a short line. bash is preferred, because dash cannot wait without a child process.
printf %s "$1" >/run/abx/init
shift
[ ! -x /bin/bash ] || exec /bin/bash -p /run/abx/init "$@"
exec /bin/sh /run/abx/init "$@"
