# shellcheck shell=sh disable=SC2153,SC2154,SC2163
# Runs one command, and reports on stderr what the Engine API does not tell: its pid, its status and
# the length of its output. exec.rs explains why, and sets the ABX_* variables. account.sh comes
# before this file.
abx_path=$PATH
PATH=/usr/bin:/bin:$PATH
until [ -e /run/abx/deadline ]; do sleep 0.01; done
exec 3>&1 4>&2

report() {
  printf '\036%s %s\n' "$ABX_MARK" "$*" >&4
}

# Replaces this process with the command. The words are each variable's name and value, an empty
# word, and then the command's arguments.
become_command() {
  abx_names='' abx_words='' abx_index=0
  while [ $abx_index -lt "$ABX_WORDS" ]; do
    abx_names="$abx_names ABX_HEAD_$abx_index ABX_WORD_$abx_index"
    abx_words="$abx_words \"\$ABX_HEAD_$abx_index\$ABX_WORD_$abx_index\""
    abx_index=$((abx_index + 1))
  done
  eval "set -- $abx_words"
  read -r abx_pid _ </proc/self/stat
  [ -z "$ABX_RECORD" ] || (umask 077; printf '%s\n' "$ABX_RECORD" >"/run/abx/processes/$abx_pid") 2>/dev/null
  report pid "$abx_pid"
  # shellcheck disable=SC2086
  unset ABX_SCRIPT ABX_MARK ABX_WORDS ABX_RECORD ABX_USER ABX_CWD ABX_WORKDIR ABX_INPUT ABX_TERMINAL OLDPWD $abx_names
  export PATH="$abx_path" HOME="$abx_home" USER="$abx_name" LOGNAME="$abx_name"
  while [ "$1" ]; do export "$1=$2"; shift 2; done
  shift
  export ABX_PATH="$PATH"
  # Every client asks for bash, but a small image may have only sh.
  if [ "$1" = /bin/bash ] && [ ! -e /bin/bash ]; then shift; set -- /bin/sh "$@"; fi
  trap - HUP INT QUIT TERM
  exec "$@" 3>&- 4>&- 5>&- 7>&-
}

run_command() {
  (exec 2>&5; become_command)
  report exit $?
}

# Passes the command's output on until its pipes close, and prints the length of its stdout.
count_output() {
  { { run_command | tee /dev/fd/6 6>&1 >&3 | wc -c >&7; } 5>&1 | cat >&4; } 7>&1
}

report_end() {
  report end "$(count_output)"
}

# Decodes stdin. Each frame is a length on a line and then that many bytes, and a length of 0 ends it.
read_frames() {
  while read -r abx_size && [ "$abx_size" -gt 0 ]; do dd bs="$abx_size" count=1 iflag=fullblock || break; done
}

find_account "$ABX_USER" || { report user; exit; }
case $ABX_CWD in
  '') cd "${ABX_WORKDIR:-$abx_home}" || cd "$abx_home" || cd / ;;
  /*) cd "$ABX_CWD" ;;
  *) cd "$abx_home/$ABX_CWD" ;;
esac 2>/dev/null || { report cwd; exit; }

if [ "$ABX_TERMINAL" ]; then
  stty cols "${ABX_TERMINAL% *}" rows "${ABX_TERMINAL#* }" 2>/dev/null
  become_command
fi
# The command may signal its whole process group, which includes these helpers.
trap '' HUP INT QUIT TERM
exec 2>/dev/null
if [ "$ABX_INPUT" ]; then
  read_frames | report_end
else
  report_end </dev/null
fi
# The engine drops the output that is still unread when this script ends, so wait until the driver
# has it all and disconnects.
exec cat >/dev/null
