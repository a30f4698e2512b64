# shellcheck shell=sh
# Prints `LISTEN address:port` for each listening TCP socket, by port. It reads the kernel's tables,
# since many images have neither ss nor netstat.

# The kernel prints an address as 32-bit words in its own byte order, taken to be little-endian.
# Sets `bytes` to the hex digits of $1 in network order.
to_network_order() {
  words=$1
  bytes=
  while [ "$words" ]; do
    rest=${words#????????}
    word=$((0x${words%"$rest"}))
    bytes=$bytes$(printf '%02x' $((word & 255)) $((word >> 8 & 255)) $((word >> 16 & 255)) $((word >> 24)))
    words=$rest
  done
}

print_ipv4() {
  printf '%d.%d.%d.%d' $((0x$1 >> 24)) $((0x$1 >> 16 & 255)) $((0x$1 >> 8 & 255)) $((0x$1 & 255))
}

print_ipv6() {
  case $1 in
    00000000000000000000ffff*)
      printf '[::ffff:%s]' "$(print_ipv4 "${1#*ffff}")"
      return
      ;;
  esac
  digits=$1
  text=:
  while [ "$digits" ]; do
    rest=${digits#????}
    text=$text$(printf %x "0x${digits%"$rest"}"):
    digits=$rest
  done
  # The longest run of two or more zero groups becomes `::`.
  zeros=:0:0:0:0:0:0:0:0:
  while [ "$zeros" != :0: ]; do
    case $text in
      *"$zeros"*)
        before=${text%%"$zeros"*}
        after=${text#*"$zeros"}
        printf '[%s::%s]' "${before#:}" "${after%:}"
        return
        ;;
    esac
    zeros=${zeros#:0}
  done
  text=${text#:}
  printf '[%s]' "${text%:}"
}

tables=$(cat /proc/net/tcp && { cat /proc/net/tcp6 2>/dev/null || true; }) || exit
printf '%s\n' "$tables" |
  while read -r _ local _ state _; do
    [ "$state" = 0A ] || continue
    to_network_order "${local%:*}"
    if [ ${#bytes} = 8 ]; then family=4 address=$(print_ipv4 "$bytes"); else family=6 address=$(print_ipv6 "$bytes"); fi
    printf '%s-%s-%s LISTEN %s:%d\n' "${local#*:}" "$family" "$bytes" "$address" "0x${local#*:}"
  done |
  LC_ALL=C sort -u |
  while read -r _ line; do printf '%s\n' "$line"; done
