# shellcheck shell=sh
# Prints the name and the value of each variable that a command starts with. $1 is empty, or the
# wanted names joined by commas. Names that suggest a secret are left out, and a URL's password is masked.
#
# A shell cannot hold NUL, so a value's line breaks are \1 until the last step makes them NUL.
tr '\n\0' '\1\n' </proc/$$/environ |
  while IFS= read -r entry; do
    name=${entry%%=*}
    value=${entry#*=}
    case $name in
      "$entry" | *[Tt][Oo][Kk][Ee][Nn]* | *[Ss][Ee][Cc][Rr][Ee][Tt]* | *[Kk][Ee][Yy]*) continue ;;
      *[Pp][Aa][Ss][Ss][Ww][Oo][Rr][Dd]* | *[Cc][Rr][Ee][Dd][Ee][Nn][Tt][Ii][Aa][Ll]*) continue ;;
    esac
    case ,${1:-$name}, in
      *,"$name",*) ;;
      *) continue ;;
    esac
    # A URL's login ends at the last @ before its path.
    rest=${value#*://}
    authority=${rest%%[/?#]*}
    case $value in
      *://*)
        case $authority in
          *:*@*) value="${value%%://*}://${authority%%:*}:***@${rest#"${authority%@*}"@}" ;;
        esac
        ;;
    esac
    printf '%s\t%s\n' "$name" "$value"
  done |
  tr '\1' '\0'
