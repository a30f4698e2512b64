# shellcheck shell=sh
# Installs the program $1 as root, unless the template has it. $2 is the npm registry to use, or empty,
# and the rest is the command. All output goes to stdout.
exec 2>&1
program=$1
registry=$2
shift 2
command -v "$program" && exit
set -- env "PATH=$PATH" ${registry:+"NPM_CONFIG_REGISTRY=$registry"} "$@"
[ "$(id -u)" = 0 ] || set -- sudo -n "$@"
"$@" && command -v "$program"
