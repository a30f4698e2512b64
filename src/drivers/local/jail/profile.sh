# shellcheck shell=sh
if [ "${PS1-}" ] && [ "${BASH-}" ]; then PS1='\u@\h:\w\$ '; fi
if [ -d "$HOME/.local/bin" ]; then PATH=$HOME/.local/bin:$PATH; fi
for script in /etc/profile.d/*.sh; do
  # shellcheck source=/dev/null
  if [ -r "$script" ]; then . "$script"; fi
done
unset script
