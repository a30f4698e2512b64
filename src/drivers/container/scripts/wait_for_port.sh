# shellcheck shell=sh
# Waits until something listens on one of the TCP ports $@. It gives up after about ten seconds,
# because an image may never listen on a port that it exposes.
pattern=$(printf '%04X|' "$@")
tries=200
until grep -qsE ":(${pattern%|}) [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6 || [ $((tries -= 1)) = 0 ]; do sleep 0.05; done
