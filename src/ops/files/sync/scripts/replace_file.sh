# shellcheck shell=sh
# Gives the uploaded file $1 the mode $2, and renames it to $3, which starts with "./". $4 is set if that
# mode is executable. Prints "copied", or "same" if $3 needs no change, or nothing if this is not a plain case.
is_plain=yes
parent=${3%/*}
until [ "$parent" = . ]; do
  { [ -d "$parent" ] && [ ! -L "$parent" ]; } || is_plain=
  parent=${parent%/*}
done
if [ -L "$3" ] || { [ -e "$3" ] && [ ! -f "$3" ]; }; then is_plain=; fi
if [ -x "$3" ]; then was_executable=yes; else was_executable=; fi

if [ "$is_plain" ] && [ "$was_executable" = "$4" ] && cmp -s "$1" "$3"; then
  echo same
elif [ "$is_plain" ] && chmod "$2" "$1" && mv -f "$1" "$3"; then
  echo copied
  exit
fi
rm -f "$1"
