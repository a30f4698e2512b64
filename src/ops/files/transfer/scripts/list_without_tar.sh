# shellcheck shell=sh
# Prints three fields for each entry, each ended by NUL: its kind, its path, and its link target or its
# number. Files get numbered links in the new directory $1, because a URL cannot carry every file name.
links=$1
number=0
rm -rf "$links"
mkdir -m 700 "$links" || exit
walk() {
  if [ ! -r "$1" ] || [ ! -x "$1" ]; then
    [ ! -d "$1" ] || printf '%s: Permission denied\n' "$1" >&2
    return 0
  fi
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -L "$entry" ]; then
      printf 'link\0%s\0' "$entry"
      readlink -n "$entry" 2>/dev/null
      printf '\0'
    elif [ -d "$entry" ]; then
      [ "${entry##*/}" != "${links##*/}" ] || continue
      printf 'directory\0%s\0\0' "$entry"
      walk "$entry"
    elif [ -f "$entry" ]; then
      number=$((number + 1))
      ln -s "$PWD/$entry" "$links/$number" || exit
      if [ -x "$entry" ]; then kind='program'; else kind='file'; fi
      printf '%s\0%s\0%s\0' "$kind" "$entry" "$number"
    fi
  done
}
walk .
