# shellcheck shell=sh
# The deadline is a time on the container's own clock, in hundredths of a second since boot. The
# engine may be in a virtual machine whose date differs from the host's.
read_clock() {
  read -r now _ </proc/uptime
  now=$((${now%.*} * 100 + 1${now#*.} - 100))
}

# Sets the deadline to $1 seconds from now, or to `never`.
set_deadline() {
  read_clock
  [ "$1" = never ] || set -- $((now + $1 * 100))
  echo "$1" >/run/abx/deadline
}
