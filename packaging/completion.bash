# Bash completion for qfleet. It asks the program itself for commands, options, examples and keys.

_qfleet() {
  local program=$1 word=$2 before=$3 command=${COMP_WORDS[1]} choices=
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help | awk '/^  [a-z]/ { print $1 }')"
  elif [[ $word == -* ]]; then
    choices=$("$program" "$command" --help 2>/dev/null | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*')
  elif [[ $before == --set || $before == --vary ]]; then
    choices=$("$program" check studio --backend native 2>/dev/null |
      awk 'NR > 1 && !NF { exit } NR > 1 { print $1 "=" }')
    compopt -o nospace 2>/dev/null
  elif [[ $before == --backend ]]; then
    choices="auto opencl native"
  elif [[ $before == --profile ]]; then
    choices="kernels functions memory all"
  elif [[ $before == monitor ]]; then
    choices="realtime qcar exec"
  elif [[ $before == examples ]]; then
    choices=$("$program" examples | awk 'NR > 1 && /^ / { print $1 }')
  elif [[ $before =~ ^(run|check|sweep|bench)$ ]]; then
    choices=$("$program" examples | awk 'NR > 1 && /^ / && $1 !~ /\// { print $1 }')
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word"; compgen -f -- "$word")
    compopt -o filenames 2>/dev/null
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _qfleet qfleet
