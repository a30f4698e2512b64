# shellcheck shell=sh disable=SC2015
# Empties the pid $2 unless it is another child of envd, which is this script's parent. $1 and $3
# are kept for the scripts that follow.
line=; read -r line 2>/dev/null <"/proc/$2/stat"; line=${line##*) }; line=${line#* }
[ "${line%% *}" = "$PPID" ] && [ "$2" != $$ ] || set -- "$1" '' "$3"
