# shellcheck shell=sh
# Installs the code interpreter in the directory $1, which has its server and, under wheels/, its packages.
# $2 is the Python to use. All output goes to stdout.
exec 2>&1
set -e
cd "$1"
"$2" -m venv --without-pip --system-site-packages venv
python=$PWD/venv/bin/python
set -- wheels/pip-*.whl
"$python" "$1/pip" install --no-index --no-deps --ignore-installed --no-compile --no-cache-dir \
  --no-warn-script-location --disable-pip-version-check wheels/*.whl
rm -r wheels

# Commands get the kernels' Python, so that a cell can import what `pip install` has added.
mkdir -p "$HOME/.local/bin"
for name in python python3 pip pip3 deno; do
  if [ -e "venv/bin/$name" ]; then
    printf '#!/bin/sh\nexec %s "$@"\n' "$PWD/venv/bin/$name" >"$HOME/.local/bin/$name"
    chmod +x "$HOME/.local/bin/$name"
  fi
done
printf '#!/bin/sh\nexec %s -E -s %s\n' "$python" "$PWD/server.py" >start
chmod +x start

echo 'Checking the Python kernel'
"$python" check.py
