# shellcheck shell=sh disable=SC2164
# Goes before every script, and leaves its arguments alone. It enters the home directory, if any.
# `missing PATH` fails because PATH does not exist. `gib KIBIBYTES` prints a size in GiB.
cd 2>/dev/null || cd .
missing() { printf '%s\n' "$1" >&2; exit 44; }
gib() { set -- $(((${1:-0} * 100 + 524288) / 1048576)); printf '%d.%02d' $(($1 / 100)) $(($1 % 100)); }
