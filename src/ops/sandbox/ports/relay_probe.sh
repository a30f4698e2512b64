# shellcheck shell=sh
# Prints the path of perl or bash, whichever can run a relay here, or nothing. It takes no
# arguments.
if perl -MSocket -e1 2>/dev/null; then command -v perl
elif dd count=0 iflag=fullblock </dev/null 2>/dev/null; then command -v bash
fi
exit 0
