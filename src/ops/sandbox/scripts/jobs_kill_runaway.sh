# shellcheck shell=sh
# Kills every process that has $1 in its environment, even if they fork faster than they can be listed.
# Their process groups are stopped first, which the kernel does in one step, so none can take the place
# of one that is killed. The groups are continued at the end, because the job's keeper is in one of them.
mark=$1

# Sets `group` to the process group of the pid $1.
read_group() {
  read -r stat 2>/dev/null <"/proc/$1/stat" || return
  stat=${stat##*) }
  stat=${stat#* * }
  group=${stat%% *}
}

# A job may share a group with this script or with envd, and those must keep running. To `kill`, the
# groups 0 and 1 mean our own group and every process.
spared=' 0 1 '
for pid in $$ $PPID; do
  read_group "$pid" && spared="$spared$group "
done

pids=' '
groups=' '
rounds=100
found_more=yes
while [ "$found_more" ] && [ "$rounds" -gt 0 ]; do
  found_more=
  rounds=$((rounds - 1))
  # shellcheck disable=SC2013 # These paths have no spaces, and a pipe would lose the variables.
  for file in $(grep -lsF -e "$mark" /proc/[0-9]*/environ); do
    pid=${file#/proc/}
    pid=${pid%/*}
    case $pids in *" $pid "*) continue ;; esac
    found_more=yes
    read_group "$pid" || continue
    pids="$pids$pid "
    case $spared$groups in *" $group "*) continue ;; esac
    groups="$groups$group "
    kill -s STOP -- "-$group" 2>/dev/null
  done
done

for pid in $pids; do kill -s KILL "$pid" 2>/dev/null; done
for group in $groups; do kill -s CONT -- "-$group" 2>/dev/null; done
exit 0
