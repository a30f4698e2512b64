# shellcheck shell=bash
# Connects to the loopback port $0, or exits with 7. Then it prints `+`, and copies framed stdin to
# the socket and the socket to stdout. It exits unless stdin starts with a line within $1 seconds.
read -r -t "$1" || exit 1
{ exec 3<>"/dev/tcp/127.0.0.1/$0" || exec 3<>"/dev/tcp/::1/$0"; } 2>/dev/null || exit 7
printf +
{
  while read -r size; do
    [ "$size" -gt 0 ] || { read -r -t 5; [ $? -le 128 ] || kill $$; break; }
    dd bs="$size" count=1 iflag=fullblock || break
  done
} <&0 >&3 2>/dev/null &
exec cat <&3
