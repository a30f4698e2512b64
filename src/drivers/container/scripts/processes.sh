# shellcheck shell=sh
# Prints the pid and the record of each running process that run.sh has started, and removes the
# records of those that have ended.
for file in /run/abx/processes/[0-9]*; do
  pid=${file##*/}
  if [ ! -e "/proc/$pid" ]; then
    rm -f "$file"
  elif [ -f "$file" ] && read -r record <"$file"; then
    printf '%s %s\n' "$pid" "$record"
  fi
done
