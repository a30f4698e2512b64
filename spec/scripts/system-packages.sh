# shellcheck shell=sh
# Prints the name and the version of each package that the manager $1 has installed.
# Python is asked directly, because many images have it without pip.
if [ "$1" = pip ]; then
  command -v python3 >/dev/null || exit 0
  exec python3 -c 'import importlib.metadata as m
for row in sorted({(d.metadata["Name"] or "", d.version) for d in m.distributions()}): print(*row, sep="\t")'
fi
for scope in --global=false --global; do npm ls "$scope" --depth=0 --parseable --long 2>/dev/null; done |
  sed -n 's|^[^:]*/node_modules/[^:]*:\([^:]*\)@\([^:@]*\).*|\1\t\2|p' | sort -u
