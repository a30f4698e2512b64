# shellcheck shell=sh
# Prints an archive of the arguments. Only GNU tar reads TAR_OPTIONS. The POSIX format keeps
# nanoseconds, and the other options keep file names as they are.
TAR_OPTIONS='--format=posix --no-unquote --quoting-style=literal' tar -cf - "$@"
