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
  local folder
  folder=$(mktemp -d /tmp/pcsh-stage.XXXXXX)
  cp -R --parents "$@" "$folder"
  chmod -R a+rX "$folder"
  echo "$folder"
}

remove_tree() {
  chmod -R u+rwX "$1" 2>/dev/null || true
  rm -rf "$1"
}
