# shellcheck shell=sh
# Prints the target of each argument, ended by NUL. It is empty for one that is no longer a link.
for link; do
  readlink -n "$link"
  printf '\0'
done
