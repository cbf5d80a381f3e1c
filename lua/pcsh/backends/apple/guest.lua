-- The fixed shell scripts that run in a guest. Values reach them only as arguments.

local M = {}

M.NO_WORKDIR = "pcsh: the working folder does not exist in the sandbox"

---`pcsh FOLDER MARK PROGRAM [ARG...]`. The line "MARK PID" on stderr is the proof that all that
---follows, the exit status too, is the command's and not the CLI's. The shell then gives way.
local LAUNCH = [[
[ "$1$PWD" != ./ ] || cd 2>/dev/null
cd "${1:-${HOME:-/}}" 2>/dev/null || { echo "]] .. M.NO_WORKDIR .. [[" >&2; exit 125; }
unset OLDPWD
[ -z "$2" ] || echo "$2 $$" >&2
shift 2
case $1 in */*) ;; *) command -v "$1" >/dev/null ||
  { printf 'pcsh: "%s": command not found\n' "$1" >&2; exit 127; } ;;
esac
exec "$@"]]

---`pcsh MARK [PID]`: TERM, then KILL, for the processes that have MARK in their environment, for
---PID, and for the descendants and the sessions of those.
local END_TREE = [[
mark=$1 members=" ${2-} "
gather() {
  for file in $(grep -l "$mark" /proc/[0-9]*/environ); do
    file=${file#/proc/} members="$members${file%/*} "
  done
  grown=yes
  while [ "$grown" ]; do
    grown= alive=
    for file in /proc/[0-9]*/stat; do
      read -r line <"$file" || continue
      pid=${line%% *}
      set -- ${line##*) }
      case $members in
        *" $pid "*) ;;
        *" $2 "* | *" $4 "*) members="$members$pid " grown=yes ;;
        *) continue ;;
      esac
      [ "$1" = Z ] || alive="$alive $pid"
    done
  done
} 2>/dev/null
for signal in TERM CONT 0 0 0 KILL KILL KILL KILL KILL KILL KILL KILL; do
  gather
  [ "$alive" ] || exit 0
  kill -"$signal" $alive 2>/dev/null
  sleep 0.1
done
exit 1]]

M.SHELL = { "/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec sh" }

---@param folder? string the guest's home if absent; "." is the image's WorkingDir, unless that is /
---@param mark? string
---@param argv string[]
---@return string[]
function M.launch(folder, mark, argv)
  local words = { "/bin/sh", "-c", LAUNCH, "pcsh", folder or "", mark or "" }
  return require("pcsh.lists").extend(words, argv)
end

---@param mark string
---@return string[]
function M.end_tree(mark)
  return { "/bin/sh", "-c", END_TREE, "pcsh", mark }
end

---`machine run` joins its words with spaces and gives them to the user's shell. Quoted so, they
---come out of it as they went in.
---@param argv string[]
---@return string[]
function M.through_shell(argv)
  local words = { "exec" }
  for index, word in ipairs(argv) do
    words[index + 1] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  return words
end

return M
