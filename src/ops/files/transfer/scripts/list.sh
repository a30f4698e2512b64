# shellcheck shell=sh
# Prints the time, and then a record for each entry. Each ends with two slashes, which no path has. The
# arguments are find's tests for directories not to enter. If a program is missing, its name is the only output.
for program in find stat sha256sum; do
  command -v "$program" >/dev/null || { printf %s "$program"; exit; }
done
date +%s.%N// 2>/dev/null || echo //
# GNU find can print the records itself, in a third of the time.
if find . -prune -printf '' 2>/dev/null; then
  format='%y %m %s %i %C@|%p//\n'
  find . \( -name .git "$@" \) -prune -printf "$format" -o -printf "$format"
else
  format='- %f %s %i %Z %z|%n//'
  find . \( -name .git "$@" \) -prune -exec stat -c "$format" {} + -o -exec stat -c "$format" {} +
fi
