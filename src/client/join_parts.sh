# shellcheck shell=sh
# Joins the parts of an upload, and puts the result in the destination's place in one step.
# Arguments: the destination, the suffix that names the parts' directory, the prefix of each part,
# the number of parts, and their total size.
cd 2>/dev/null || cd .
case $1 in
  /*) destination=$1 ;;
  *) destination=$PWD/$1 ;;
esac
parts=$destination$2
joined=$parts/$3-0

# Like a write in one request, this one goes through a link and keeps an existing file's mode.
target=$destination
if [ -L "$target" ]; then target=$(readlink -f "$target") || exit; fi
if [ "$(id -u)" != 0 ] && ! { [ -w "$joined" ] && [ -w "$parts" ] && [ -w "${destination%/*}/" ] && [ -w "${target%/*}/" ]; }; then
  printf %s "$destination" >&2
  exit 77
fi
if [ -d "$target" ]; then
  echo 'it is a directory' >&2
  exit 1
fi

set -e
number=1
while [ "$number" -lt "$4" ]; do
  # Each part is removed once it is added, so the disk needs room for only one copy.
  cat "$parts/$3-$number" >>"$joined"
  rm "$parts/$3-$number"
  number=$((number + 1))
done
size=$(($(wc -c <"$joined")))
if [ "$size" != "$5" ]; then
  echo "$size of $5 bytes arrived" >&2
  exit 1
fi
if [ -f "$target" ]; then chmod "$(stat -c %a "$target")" "$joined"; fi
mv -f "$joined" "$target"
rmdir "$parts" 2>/dev/null || true
