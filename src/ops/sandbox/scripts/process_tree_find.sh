# shellcheck shell=sh disable=SC2013
# Sets `tree` to the pid $2 if given, the pids whose environment has $1, and their descendants,
# which may have cleared their environment. If there are none, it exits with $none, or else 3. The
# paths have no spaces, so the loop may split them into words.
tree=" ${2:+$2 }"
for file in $(grep -lsF -e "$1" /proc/[0-9]*/environ); do pid=${file#/proc/}; pid=${pid%/*}; [ "$pid" = "$2" ] || tree="$tree$pid "; done
grew=yes
while [ "$grew" ]; do
  grew=
  for file in /proc/[0-9]*/stat; do
    read -r line 2>/dev/null <"$file" || continue
    pid=${line%% *}; line=${line##*) }; line=${line#* }
    case $tree in *" $pid "*) ;; *" ${line%% *} "*) tree="$tree$pid "; grew=yes ;; esac
  done
done
[ "$tree" != ' ' ] || exit "${none:-3}"
