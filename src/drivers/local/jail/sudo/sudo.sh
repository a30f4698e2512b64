#!/bin/sh
# The sudo of a local sandbox. It asks for no password, and keeps the caller's environment.

fail() {
  printf 'sudo: %s\n' "$1" >&2
  exit 1
}

usage='usage: sudo [-bEHinSs] [-u USER] [-g GROUP] [-D DIRECTORY] [NAME=VALUE...] [--] COMMAND...'
sudo_user=root sudo_group='' sudo_directory='' sudo_shell='' sudo_background='' sudo_query=''
while [ $# -gt 0 ]; do
  option=$1
  case $option in
    --) shift && break ;;
    # Split `--user=root`, `-uroot` and `-Eu`, so that each word is one option or its value.
    --preserve-env=*) shift && continue ;;
    --*=*) shift && set -- "${option%%=*}" "${option#*=}" "$@" && continue ;;
    -[ugDp]?*) shift && set -- "${option%"${option#??}"}" "${option#??}" "$@" && continue ;;
    -[!-]?*) shift && set -- "${option%"${option#??}"}" "-${option#??}" "$@" && continue ;;
    -u | --user | -g | --group | -D | --chdir | -p | --prompt)
      [ $# -gt 1 ] || fail "$option needs a value"
      case $option in
        -u | --user) sudo_user=$2 ;;
        -g | --group) sudo_group=$2 ;;
        -D | --chdir) sudo_directory=$2 ;;
      esac
      shift
      ;;
    -i | --login) sudo_shell=login ;;
    -s | --shell) sudo_shell=plain ;;
    -b | --background) sudo_background=yes ;;
    -v | --validate | -k | --reset-timestamp | -K | --remove-timestamp) sudo_query=yes ;;
    # These ask for what happens anyway.
    -A | --askpass | -E | --preserve-env | -H | --set-home | -n | --non-interactive | -S | --stdin) ;;
    -l | --list) echo '(ALL : ALL) NOPASSWD: ALL' && exit ;;
    -V | --version) echo 'sudo of an abx sandbox' && exit ;;
    -h | --help) echo "$usage" && exit ;;
    -*) fail "$option is not supported; $usage" ;;
    [A-Za-z_]*=*) export "${option?}" ;;
    *) break ;;
  esac
  shift
done
if [ $# = 0 ] && [ -z "$sudo_shell" ]; then
  [ -n "$sudo_query" ] && exit
  fail "$usage"
fi

export SUDO_USER="${USER:-user}" SUDO_UID=1000 SUDO_GID=1000
while read -r field id _; do
  case $field in Uid:) SUDO_UID=$id ;; Gid:) SUDO_GID=$id && break ;; esac
done </proc/self/status

# An image may have no accounts at all.
case $sudo_user in root | '#0') target=root:0:0:/root:/bin/sh ;; *) target='' ;; esac
if [ -r /etc/passwd ]; then
  while IFS=: read -r name _ uid gid _ home shell; do
    case $sudo_user in "$name" | "#$uid") target=$name:$uid:$gid:$home:$shell && break ;; esac
  done </etc/passwd
fi
[ -n "$target" ] || fail "unknown user $sudo_user"
IFS=: read -r USER uid gid HOME shell <<END
$target
END
groups=$gid
if [ -r /etc/group ]; then
  while IFS=: read -r name _ id members; do
    case ,$members, in *,"$USER",*) groups="$groups $id" ;; esac
    case $sudo_group in "$name" | "#$id") gid=$id sudo_group='' ;; esac
  done </etc/group
fi
[ -z "$sudo_group" ] || fail "unknown group $sudo_group"
export USER HOME LOGNAME="$USER"
case :$PATH: in *:/usr/sbin:*) ;; *) PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin ;; esac

# shellcheck disable=SC2016
case $sudo_shell,$# in
  login,0) set -- "$shell" -l ;;
  login,*) set -- "$shell" -lc '"$@"' sudo "$@" ;;
  plain,0) set -- "${SHELL:-$shell}" ;;
esac
[ "$sudo_shell" != login ] || sudo_directory=${sudo_directory:-$HOME}
# A second shell finds the program on the PATH, as the new user. It enters the working directory again,
# since run-as may have had a writable overlay mounted over it.
# shellcheck disable=SC2016
second_shell='if [ "$1" ]; then cd "$1" || exit; else cd "$PWD" 2>/dev/null; fi; shift; exec "$@"'
set -- /.abx/run-as "$uid" "$gid" "$groups" /bin/sh -c "$second_shell" sudo "$sudo_directory" "$@"
[ -n "$sudo_background" ] || exec "$@"
"$@" &
