# shellcheck shell=bash
# Reads what a task needs from scripts/needs/*.sh. Each line there is one of:
#
#   package TASKS NAME PROOF
#     A Debian package. It counts as there when its proof is: a command on PATH, or a path (globs
#     allowed). So a copy from elsewhere will do. Name a program that the specs run by its path,
#     because the test user does not have the caller's PATH.
#
#   tool TASKS NAME VERSION INSTALLER [ARG...]
#     A folder, .tools/NAME, that `INSTALLER FOLDER ARG...` fills. The installer is from_npm,
#     from_conda, from_debian, or a function of that file. Tools are installed in their lines' order.
#
# TASKS is a list such as test,bench. Every task starts with a build, so `build` always counts.
# shellcheck disable=SC2317 # package and tool are called by the files that are read

is_present() {
  case $1 in
    /*) compgen -G "$1" >/dev/null ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

# each_need TASK package|tool FUNCTION: calls it with the words after TASKS of each such line.
each_need() {
  local task=$1 kind=$2 visit=$3 file
  need() { if [[ $1 == "$kind" && ($2 == build || ,$2, == *,$task,*) ]]; then "$visit" "${@:3}"; fi; }
  package() { need package "$@"; }
  tool() { need tool "$@"; }
  for file in scripts/needs/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
  done
}

# has_tool NAME VERSION
has_tool() {
  [[ -d .tools/$1 && $(readlink ".tools/$1") == "$1-$2" ]]
}
