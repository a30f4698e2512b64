# shellcheck shell=sh disable=SC2034
# Looks up the user $1, which is a name or a uid and may end in `:GROUP`. It sets abx_name, abx_uid,
# abx_gid and abx_home. An image may have no accounts, so root and a number are always known.
find_account() {
  set -- "${1%%:*}"
  [ ! -f /etc/passwd ] || while IFS=: read -r abx_name _ abx_uid abx_gid _ abx_home _; do
    if [ "$abx_name" = "$1" ] || [ "$abx_uid" = "$1" ]; then return; fi
  done </etc/passwd
  abx_name=$1 abx_uid=$1 abx_gid=0 abx_home=/
  case $1 in
    root) abx_uid=0 ;;
    *[!0-9]*) return 1 ;;
  esac
}
