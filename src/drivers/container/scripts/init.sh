# shellcheck shell=sh disable=SC2154,SC3045,SC2016
# The container's first process. It exits at the deadline, which stops the container.
# $1 is the sandbox's id, $2 its lifetime in seconds and $3 its default user. Each further argument
# is `volume:PATH` or `mount:PATH`. account.sh and deadline.sh come before this file.
PATH=/usr/bin:/bin:/usr/sbin:/sbin
exec 2>/dev/null
lifetime=$2
# The driver asks the engine for this file, to learn whether the engine sees what a sandbox writes.
rm -f /.abx-sandbox-*
: >"/.abx-sandbox-$1"
# Debian's /etc/profile replaces the image's PATH, so a login shell must get it back.
[ ! -d /etc/profile.d ] || printf '%s\n' 'PATH=${ABX_PATH:-$PATH}' \
  'if [ -d "$HOME/.local/bin" ]; then PATH=$HOME/.local/bin:$PATH; fi' >/etc/profile.d/00-abx-path.sh

# The engine gives root each new volume, and the directories that it makes above a mount point.
find_account "$3"
shift 3
for mount; do
  path=${mount#*:}
  [ "${mount%%:*}" != volume ] || [ -n "$(ls -A "$path")" ] || chown "$abx_uid:$abx_gid" "$path"
  while path=${path%/*} && [ "${path#"$abx_home"/}" != "$path" ]; do
    # Another device would be a directory of the host.
    [ "$(stat -c %d:%u "$path")" != "$(stat -c %d /):0" ] || chown -h "$abx_uid:$abx_gid" "$path"
  done
done

mkdir -m 1777 /run/abx/processes
mkfifo -m 600 /run/abx/idle
# Commands wait for the deadline's file, so it is written last.
set_deadline "$lifetime"
# Nothing is written to this pipe, so reading it is a sleep that needs no child process.
exec 3<>/run/abx/idle
deadline=0
while read_clock; do
  read -r written </run/abx/deadline && deadline=$written
  [ "$deadline" = never ] || [ "$now" -lt "$deadline" ] || exit 0
  # dash refuses -t, with status 2.
  read -r -t 1 _ <&3 || [ $? != 2 ] || sleep 1
  # Asking for the jobs makes the shell reap the orphans that have ended.
  jobs >/dev/null
done
