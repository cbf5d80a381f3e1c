-- Each script only asks `pcsh completion SHELL --words`, so it never goes out of date. The answer
-- is lines of a word, a tab and its help; the line ":files" asks for the shell's file names too.

return {
  bash = [==[
_pcsh() {
  local typed=() words=() word line gap target= rest=${COMP_LINE:0:COMP_POINT}
  COMPREPLY=()
  # bash's own words break at "=", ":" and "@", and go on past the cursor.
  for word in "${COMP_WORDS[@]}"; do
    gap=${rest%%[![:space:]]*}
    word=${rest:${#gap}:${#word}}
    rest=${rest:${#gap}+${#word}}
    [[ $word != [\<\>]* || ${typed[*]: -1} =~ ^[0-9\&]+$ ]] || gap=' '
    if [[ -z $gap && ${#typed[@]} -gt 0 ]]; then
      typed[${#typed[@]} - 1]+=$word
    else
      typed+=("$word")
    fi
    [[ -n $rest ]] || break
  done
  local redirection='^[0-9&]*[<>]' is_file
  for word in "${typed[@]:1}"; do
    is_file=$target target=
    [[ ! $word =~ $redirection ]] || is_file=yes
    [[ ! $word =~ $redirection+$ ]] || target=yes
    [[ -n $is_file ]] || words+=("${word//[\"\']/}")
  done
  if [[ -n $is_file ]]; then
    compopt -o default 2>/dev/null
    return
  fi
  local kept=${words[${#words[@]} - 1]%"${2//[\"\']/}"}
  while IFS=$'\t' read -r line _; do
    if [[ $line == :files ]]; then
      compopt -o bashdefault -o default 2>/dev/null
    else
      COMPREPLY+=("${line#"$kept"}")
    fi
  done < <(command pcsh completion bash --words -- "${words[@]}" 2>/dev/null </dev/null)
}
complete -F _pcsh pcsh
]==],

  zsh = [==[
#compdef pcsh
_pcsh() {
  local line answer
  local -a found
  local -a typed=("${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}")
  answer=$(command pcsh completion zsh --words -- "${typed[@]}" 2>/dev/null </dev/null)
  for line in ${(f)answer}; do
    if [[ $line == :files ]]; then
      compset -P '--*='
      _files
    else
      found+=("${${${line//:/\\:}%$'\t'}/$'\t'/:}")
    fi
  done
  (( ! $#found )) || _describe pcsh found
}
if [[ $funcstack[1] == _pcsh ]]; then _pcsh; else compdef _pcsh pcsh; fi
]==],

  fish = [==[
function __pcsh_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    set -l bare (string trim --chars "\"'" -- "$current")
    for line in (command pcsh completion fish --words -- $words "$bare" 2>/dev/null </dev/null)
        if test "$line" = :files
            # Under a command that it doesn't know, fish completes any word as a path.
            complete -C "pcsh-file $current"
        else
            printf '%s\n' $line
        end
    end
end
complete -c pcsh -f -a '(__pcsh_complete)'
]==],
}
