# shellcheck shell=bash
_abx() {
  local word words=() last=-1 joins=
  # Bash parts words at = and :, so they are put together again.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    [[ $last -ge 0 && ($word == [=:] || -n $joins) ]] || last=$((last + 1))
    words[last]+=$word
    joins=
    [[ $word == [=:] ]] && joins=yes
  done
  local kept=${words[last]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    if [[ $word == :files ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("${word#"$kept"}")
    fi
  done < <(command abx "--complete=${words[last]}" "${words[@]:0:last}" 2>/dev/null </dev/null)
}
complete -F _abx abx
