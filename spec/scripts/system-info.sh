# shellcheck shell=sh
# Prints the fields of SystemInfo on one line.
while read -r name kib _; do
  case $name in MemTotal:) total=$kib ;; MemAvailable:) available=$kib ;; esac
done </proc/meminfo
python=$(python3 -V 2>/dev/null)
# shellcheck disable=SC2046 # The columns are split on purpose.
set -- $(df -Pk / | tail -n 1)
printf '%s\t' "$(uname -s)" "$(uname -m)" "$(uname -n)" "$(nproc)" "${python#Python }"
printf '%s\t%s\t%s\t%s\n' "$(gib "$total")" "$(gib "$available")" "$(gib "$2")" "$(gib "$4")"
