# shellcheck shell=bash
# Runs the command line $1, decoding its stdin from frames.
command -p dd count=0 iflag=fullblock </dev/null 2>/dev/null ||
  { echo 'abx: piped input needs a dd that has iflag=fullblock in this sandbox' >&2; exit 126; }
deframe() {
  trap '' TERM
  while read -r size && [ "$size" -gt 0 ]; do command -p dd bs="$size" count=1 iflag=fullblock || break; done
}
exec 3<&0
exec /bin/bash -l -c "$1" < <(exec 2>/dev/null; deframe <&3 &) 3<&-
