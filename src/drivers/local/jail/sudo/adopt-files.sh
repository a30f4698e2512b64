#!/bin/sh
# apt runs this before dpkg, with the paths of the packages on stdin.
#
# The host's files belong to an id that the sandbox does not have, so dpkg cannot link, rename or
# chmod them, as it does in an upgrade. Replace each one with a copy that belongs to root.
unmapped=$(cat /proc/sys/kernel/overflowuid)
# shellcheck disable=SC2016
while read -r archive; do
  package=$(dpkg-deb --field "$archive" Package)
  cat "/var/lib/dpkg/info/$package.list" "/var/lib/dpkg/info/$package":*.list 2>/dev/null
done | tr '\n' '\0' | xargs -0 -r sh -c 'find "$@" -maxdepth 0 ! -type d -uid "$0" 2>/dev/null' "$unmapped" |
  while IFS= read -r file; do
    cp -P --preserve=mode,timestamps "$file" "$file.abx-new" && mv -fT "$file.abx-new" "$file"
  done
exit 0
