# shellcheck shell=bash
# The ordinary user that the specs and benchmarks run as when root starts them.

readonly TEST_USER=pcsh-test
readonly SYSTEM_PATH=/usr/local/bin:/usr/bin:/bin

home_of() {
  getent passwd "$1" | cut -d: -f6
}

# Made once and kept, because runs from other checkouts may be using it. useradd gives it
# subordinate ids. The lock lets two first runs start together.
ensure_test_user() {
  (
    flock 9
    id "$TEST_USER" >/dev/null 2>&1 ||
      /usr/sbin/useradd --create-home --shell /usr/sbin/nologin --comment "pcsh tests" "$TEST_USER"
  ) 9</etc/login.defs
}

# Prints who the ordinary user is: the caller, the one whom sudo serves, or the test user.
ordinary_user() {
  if ((EUID != 0)); then
    id -un
  elif [[ -n ${PCSH_TEST_USER-} ]]; then
    echo "$PCSH_TEST_USER"
  else
    ensure_test_user && echo "$TEST_USER"
  fi
}

# as_user USER [NAME=VALUE...] ARGV...: with a clean environment. Only root can change user.
as_user() {
  local user=$1 switch=()
  shift
  if [[ $user != "$(id -un)" ]]; then
    switch=(setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups)
  fi
  "${switch[@]}" env -i HOME="$(home_of "$user")" USER="$user" PATH="$SYSTEM_PATH" LANG=C.UTF-8 "$@"
}

# A new folder in the user's real home, since that is where real projects are.
scratch_for() {
  as_user "$1" mktemp -d "$(home_of "$1")/.pcsh-XXXXXX"
}

# stage PATH...: copies those parts of the checkout to where any user can read them, and prints
# the folder. A rebuild during the run then does no harm either.
stage() {
  local folder path
  folder=$(mktemp -d /tmp/pcsh-stage.XXXXXX)
  for path in "$@"; do
    if [[ -e $path ]]; then cp -R --parents "$path" "$folder"; fi
  done
  chmod -R a+rX "$folder"
  echo "$folder"
}

# stage_tool STAGED USER NAME: tools are large, so one is copied only if the user can't reach it.
stage_tool() {
  local tool
  tool=$(realpath ".tools/$3")
  mkdir -p "$1/.tools"
  chmod a+rx "$1/.tools"
  if as_user "$2" test -r "$tool/."; then
    ln -s "$tool" "$1/.tools/$3"
  else
    cp -R "$tool" "$1/.tools/$3"
    chmod -R a+rX "$1/.tools/$3"
  fi
}

remove_tree() {
  chmod -R u+rwX "$1" 2>/dev/null || true
  rm -rf "$1"
}
