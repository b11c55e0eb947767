# Bash completion for qfleet. It asks the program itself for commands, options, examples and keys.

# The dotted keys, from the schema's lines, which are indented by one for each level.
_qfleet_keys() {
  "$1" schema | awk -F '"' '
    { depth = match($0, /[^ ]/); name[depth] = $2 }
    $2 == "description" {
      key = ""
      for (i = 2; i < depth - 1; i++) if (name[i] == "properties") key = key "." name[i + 1]
      print substr(key, 2) "="
    }'
}

_qfleet() {
  local program=${1/#\~/$HOME} word=$2 before=$3 command=${COMP_WORDS[1]} choices=
  [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]} # bash splits --option=value
  [[ $word != = ]] || word=
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help | awk '/^  [a-z]/ { print $1 }')"
  elif [[ $word == -* ]]; then
    choices=$("$program" "$command" --help 2>/dev/null | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*')
  elif [[ $before == --set || $before == --vary ]]; then
    choices=$(_qfleet_keys "$program")
    compopt -o nospace 2>/dev/null
  elif [[ $before == --backend ]]; then
    choices="auto opencl native"
  elif [[ $before == --profile ]]; then
    choices="kernels functions memory all"
  elif [[ $before == monitor ]]; then
    choices="realtime qcar exec"
  elif [[ $before == examples ]]; then
    choices=$("$program" examples | awk 'NR > 1 && /^ / { print $1 }')
  elif [[ $before == --scenario ||
    ($command =~ ^(run|check|sweep|bench)$ && ($before != -* || $before =~ ^--(fast|json)$)) ]]; then
    choices=$("$program" examples | awk 'NR > 1 && /^ / && $1 !~ /\// { print $1 }')
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word"; compgen -f -- "$word")
    compopt -o filenames 2>/dev/null
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _qfleet qfleet
