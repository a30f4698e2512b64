# shellcheck shell=sh
# Goes before the scripts that inspect jobs, and takes no arguments. It enters the jobs' directory
# and defines `runs ID`, which succeeds while that job is running.
cd .abx-jobs 2>/dev/null || exit 0
runs() { [ ! -s "$1/status" ] && read -r keeper _ <"$1/pids" && grep -qsF -e "$1" "/proc/$keeper/cmdline"; }
