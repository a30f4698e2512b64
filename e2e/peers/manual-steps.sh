# shellcheck shell=bash
# manual.py reads this before each page. It has the functions that a page's hidden steps may call.
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# This machine's pip uses its default index, whose stand-in has a certificate of the test's own authority.
export PIP_CONFIG_FILE=/dev/null PIP_CERT=${SSL_CERT_FILE-}

# Waits up to 30 seconds for a command to succeed.
soon() {
  for _ in $(seq 300); do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  return 1
}

# Makes a git repository of examples/shop, and goes there.
example_repository() {
  cp -r "$checkout/examples/shop" . && cd shop && git init -q -b main &&
    git config user.name Tester && git config user.email tester@example.com &&
    git add . && git commit -qm 'Add the cart'
}

# Points a sandbox's apt at the packages that manual_servers.py serves.
use_test_packages() {
  abx exec "$1" 'sudo rm -rf /etc/apt/sources.list.d
    echo "deb [trusted=yes] http://registry.test/debs ./" | sudo tee /etc/apt/sources.list'
}

# Makes `python3` the one that has E2B's SDK and the MCP client.
use_test_python() { PATH=$ABX_E2E_PEERS/venv/bin:$PATH; }

# These two carry `$?` from one command of a page to the next.
last_status=0
save_status() {
  last_status=$1
  echo "$1" >"$2"
}
restore_status() { return "$last_status"; }

# Ends what the page has left running. The home directory is the test's own, and so are all its sandboxes.
clean_up() {
  jobs -p | xargs -r kill 2>/dev/null
  wait
  abx --provider local kill --all --state running,paused >/dev/null
}
trap clean_up EXIT
