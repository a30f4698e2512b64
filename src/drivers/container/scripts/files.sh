# shellcheck shell=sh disable=SC2154,SC2016
# Serves one call of envd's file API, as root. $1 is the call, $2 the user who owns what it makes,
# and $3 the path. $4 is the depth of `list`, or the destination of `move`. account.sh comes before
# this file, and files.rs knows the exit statuses.
export LC_ALL=C TZ=UTC

fail() {
  printf '%s\n' "$2" >&2
  exit "$1"
}

resolve() {
  case $1 in
    '') resolved=$abx_home ;;
    /*) resolved=$1 ;;
    *) resolved=${abx_home%/}/$1 ;;
  esac
}

require() {
  [ -e "$1" ] || [ -L "$1" ] || fail 64 "$1: No such file or directory"
}

# Describes what `find` finds with these arguments. Each record ends in two slashes and a newline,
# which no path has. A link has a second record, for its target.
describe() {
  # An older gVisor refuses a flag that GNU's stat passes to the kernel, unless it has this option.
  stat=stat
  stat / >/dev/null 2>&1 || stat='stat --cached=never'
  # shellcheck disable=SC2086
  find "$@" -exec $stat -c 'entry|%f|%s|%y|%U|%G|%n//' {} + -type l -exec sh -c \
    'for link; do printf "link|%s|%s//%s//\n" "$($0 -L -c %f "$link")" "$link" "$(readlink -f "$link")"; done' "$stat" {} +
  # An entry may be deleted just after it was found.
  return 0
}

make_directories() {
  [ -d "${1:-/}" ] && return
  make_directories "${1%/*}"
  # Another call may make the same directory at the same time.
  mkdir "$1" || [ -d "$1" ] || exit 65
  chown "$abx_uid:$abx_gid" "$1"
}

find_account "$2" || fail 67 "invalid username: '$2'"
resolve "$3"
path=$resolved
case $1 in
  stat)
    require "$path"
    describe "$path" -maxdepth 0
    ;;
  list)
    require "$path"
    [ -d "$path" ] || fail 65 "$path: Not a directory"
    describe "${path%/}/" -mindepth 1 -maxdepth "$4"
    ;;
  mkdir)
    [ ! -d "$path" ] || fail 66 "$path already exists"
    make_directories "$path"
    describe "$path" -maxdepth 0
    ;;
  move)
    require "$path"
    resolve "$4"
    make_directories "${resolved%/*}"
    mv -fT "$path" "$resolved" && describe "$resolved" -maxdepth 0
    ;;
  remove) rm -rf "$path" ;;
  read)
    [ -e "$path" ] || fail 64 "$path: No such file or directory"
    [ -f "$path" ] || fail 65 "$path is not a regular file"
    exec cat "$path"
    ;;
  write)
    [ ! -e "$path" ] || [ -f "$path" ] || fail 65 "$path is not a regular file"
    make_directories "${path%/*}"
    [ -e "$path" ] || { : >"$path" && chown "$abx_uid:$abx_gid" "$path"; }
    cat >"$path" && printf %s "$path"
    ;;
esac
