# shellcheck shell=sh disable=SC2016
# Builds an uploaded tree in the scratch directory named $1, and merges it into the current directory.
# $2 is the owner to give it to, $3 the mode of a destination that is new, and $4 is set if files get
# the time of their arrival. $5 is z if the archive is compressed. Each of those may be empty.
# With $4, a tree that replaces nothing is listed before it is moved into place, so that `sync` need not
# hash it the next time.
# The status is 3 if only some entries failed, and 4 if root must run this again. After any failure but
# 3, nothing has been changed.
set -e
destination=$PWD
scratch=$PWD/$1
owner=$2
trap 'rm -rf "$scratch"' EXIT

# The tree is already there when root takes over from the user.
if [ ! -d "$scratch/tree" ]; then
  mkdir "$scratch/tree"
  [ ! -e "$scratch/archive" ] || TAR_OPTIONS=--warning=no-timestamp tar -x"$5"pf "$scratch/archive" -C "$scratch/tree"
  # shellcheck source=/dev/null
  [ ! -e "$scratch/assemble" ] || (cd "$scratch/tree" && . ../assemble)
fi
cd "$scratch/tree"
[ -z "$owner" ] || chown -hR "$owner" .

overlaps=
for entry in ./* ./.[!.]* ./..?*; do
  [ -e "$entry" ] || [ -L "$entry" ] || continue
  if [ -e "$destination/$entry" ] || [ -L "$destination/$entry" ]; then overlaps=yes; break; fi
done

# Before anything changes, look for a file where a directory must go, or the other way round, and for a
# directory that only root can write to. The directories that are new are listed in ../new.
if [ "$overlaps" ] && ! find . -mindepth 1 -exec sh -c '
  kind() { if [ -L "$1" ] || [ -f "$1" ]; then is=file; elif [ -d "$1" ]; then is=directory; else is=; fi; }
  owner=$1
  shift
  for entry; do
    target=$0/${entry#./}
    kind "$target"; old=$is; kind "$entry"
    case $old:$is in
      file:directory | directory:file) echo "$target is a $old, and cannot be replaced by a $is" >&2; exit 1 ;;
      :directory) printf "%s\0" "$target" >>../new ;;
      directory:directory)
        [ "$owner" ] || { [ -w "$target" ] && [ -x "$target" ]; } ||
          { echo "$target: Permission denied" >&2; : >../denied; exit 1; } ;;
    esac
  done' "$destination" "$owner" {} +
then
  if [ -e ../denied ]; then rm ../denied; trap - EXIT; exit 4; fi
  exit 1
fi

[ -z "$3" ] || chmod "$3" "$destination"
[ -z "$4" ] || find . -type f -exec touch -c {} +
if [ "$overlaps" ]; then
  # Hard links replace each file in one step.
  status=0
  cp -RPlf . "$destination" || status=3
  [ -z "$owner" ] || [ ! -e ../new ] || xargs -0 chown -h "$owner" <../new || status=3
  exit "$status"
fi
[ -z "$4" ] || list 2>/dev/null | head -c 32000000 2>/dev/null || true
find . -mindepth 1 -maxdepth 1 -exec sh -c 'mv "$@" "$0"' "$destination" {} + || exit 3
