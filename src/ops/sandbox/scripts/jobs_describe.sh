# shellcheck shell=sh
# Waits up to $2 tenths of a second for the job $1 to end, and prints its id, state, exit status,
# pid, start time and command, separated by tabs. If $1 is empty, it prints a line for every job.
for job in ${1:-*}; do
  [ -e "$job/pids" ] || continue
  left=$2
  while state=lost && runs "$job" && state=running && [ "$left" -gt 0 ]; do sleep 0.1; left=$((left - 1)); done
  status=; [ ! -s "$job/status" ] || { read -r status <"$job/status"; state=exited; }
  read -r _ pid started <"$job/pids"
  printf '%s\t' "$job" "$state" "$status" "$pid" "$started"; tr '\n' '\0' <"$job/command"; echo
done
