# shellcheck shell=sh disable=SC2016
# Connects to the loopback port $1, prints `+`, and then copies stdin to the socket and the socket
# to stdout. It needs bash or nc.
if command -v bash >/dev/null; then
  exec bash -c '{ exec 3<>"/dev/tcp/127.0.0.1/$0" || exec 3<>"/dev/tcp/::1/$0"; } || exit
    printf +; cat <&3 & reader=$!; { cat >&3; kill $reader; } <&0 >/dev/null 2>&1 & wait $reader; kill $!' "$1"
fi
printf +
exec nc 127.0.0.1 "$1"
