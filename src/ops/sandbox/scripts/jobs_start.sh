# shellcheck shell=bash disable=SC2016
# Starts a job, and returns once its pids are recorded. $1 is the job's id, $2 its command line, and
# $3 the shell commands that set its variables. jobs.rs explains the design.
set -e
job=$PWD/.abx-jobs/$1
(umask 077; mkdir -p "$job")
cd "$OLDPWD"
printf %s "$2" >"$job/command"; : >"$job/log"; mkfifo "$job/pipe"
shell=$(command -v bash || echo /bin/sh)
set +e; exec 4>&2 2>/dev/null; set -m
(
  set +m; trap : HUP INT TERM
  (trap '' HUP INT TERM; exec cat "$job/pipe" >>"$job/log") &
  ABX_JOB_ID=$1 /bin/sh -c 'echo "$PPID $$ $(date +%s)" >"$0.new" && mv "$0.new" "$0" && exec "$@"' "$job/pids" "$shell" -l -c "$3$2" >"$job/pipe" 2>&1
  status=$? left=100
  trap 'echo $status >"$job/status"' EXIT
  while [ $left -gt 0 ] && kill -0 $!; do sleep 0.01; left=$((left - 1)); done
) </dev/null >/dev/null 4>&- &
set +m
until [ -e "$job/pids" ]; do kill -0 $! || [ -e "$job/pids" ] || { cat "$job/log" >&4; exit 1; }; sleep 0.01; done
