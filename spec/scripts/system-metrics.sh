# shellcheck shell=sh
# Prints the fields of SystemLoad on one line.
read -r one five fifteen _ </proc/loadavg
# shellcheck disable=SC2046 # The columns are split on purpose.
set -- $(df -Pk / | tail -n 1)
printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$one" "$five" "$fifteen" "$(gib "$2")" "$(gib "$3")" "$(gib "$4")"
