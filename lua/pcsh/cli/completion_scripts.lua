-- Each script only asks `pcsh completion SHELL --words`, so it never goes out of date. The answer
-- is lines of a word, a tab and its help; the line ":files" asks for the shell's file names too.

return {
  bash = [==[
_pcsh() {
  local words=() word line current=${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == *[\<\>] ]]; then
    compopt -o default 2>/dev/null
    return
  fi
  # bash makes words of its own of "=", ":" and "@". It completes the last with what follows.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    if [[ ${#words[@]} -gt 0 && ($word == [=:@] || ${words[${#words[@]} - 1]} == *[=:@]) ]]; then
      words[${#words[@]} - 1]+=$word
    else
      words+=("$word")
    fi
  done
  [[ $current != [=:] ]] || current=
  [[ ${COMP_WORDS[COMP_CWORD - 1]} != @ ]] || current=@$current
  local kept=${words[${#words[@]} - 1]%"$current"}
  while IFS=$'\t' read -r line _; do
    if [[ $line == :files ]]; then
      compopt -o default 2>/dev/null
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
  answer=$(command pcsh completion zsh --words -- "${(@Q)words[2,CURRENT]}" 2>/dev/null </dev/null)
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
    for line in (command pcsh completion fish --words -- $words "$current" 2>/dev/null </dev/null)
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
