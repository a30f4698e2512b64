#compdef abx
_abx() {
  local -a lines
  lines=(${(f)"$(command abx "--complete=$PREFIX" "${(@Q)words[2,CURRENT-1]}" 2>/dev/null </dev/null)"})
  if [[ $lines == :files ]]; then
    compset -P '--*='
    _files
  else
    lines=("${(@)${(@)lines%$'\t'}/$'\t'/:}")
    _describe abx lines
  fi
}
if [[ $funcstack[1] == _abx ]]; then
  _abx "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
  compdef _abx abx
fi
