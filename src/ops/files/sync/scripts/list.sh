# shellcheck shell=sh
# Prints a record for each entry, ended by two slashes, which no path has. The arguments are find's tests
# for directories not to enter. If a program is missing, its name is the only output.
for program in find stat sha256sum; do
  command -v "$program" >/dev/null || { printf %s "$program"; exit; }
done
format='%f %s %z|%n//'
find . \( -name .git "$@" \) -prune -exec stat -c "$format" {} + -o -exec stat -c "$format" {} +
