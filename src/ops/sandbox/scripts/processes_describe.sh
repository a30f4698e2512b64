# shellcheck shell=sh disable=SC2086
# Prints the parent, user, state, resident KiB, age in seconds and name of the pid $1, separated by
# tabs. It prints nothing if there is no such process. /proc gives the start time in hundredths of a
# second. The fields of `stat` are split into words on purpose.
stat=$(cat "/proc/$1/stat" 2>/dev/null) || exit 0
while read -r name value _; do
  case $name in Uid:) user=$value ;; VmRSS:) resident=$value ;; esac
done <"/proc/$1/status"
while IFS=: read -r name _ id _; do [ "$id" = "$user" ] && user=$name && break; done </etc/passwd
read -r up _ </proc/uptime
name=${stat#*(}
set -- ${stat##*) }
printf '%s\t%s\t%s\t%s\t%s\t' "$2" "$user" "$1" "${resident:-0}" $((${up%.*} - ${20} / 100))
printf '%s' "${name%)*}" | tr '\n' '\0'
