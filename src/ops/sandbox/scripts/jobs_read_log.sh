# shellcheck shell=sh disable=SC2015
# Prints the log of the job $1 from the byte offset $2. While the job runs, it follows the log for
# up to $3 tenths of a second.
offset=$2 left=$3
while :; do
  size=$(wc -c <"$1/log") || exit
  if [ "$size" -gt "$offset" ]; then
    tail -c "+$((offset + 1))" "$1/log" 2>/dev/null | head -c "$((size - offset))" || exit
    offset=$size
  fi
  [ "$left" -gt 0 ] && runs "$1" || exit 0
  sleep 0.1; left=$((left - 1))
done
