# shellcheck shell=bash
# Cgroups beneath our own, handed to the test user so that pcsh can enforce sizes there.

# Then pcsh asks systemd for each cgroup, and none is made here.
systemd_owns_cgroups() {
  [[ -d /run/systemd/system && -e /sys/fs/cgroup/cgroup.controllers ]]
}

# start_scope_manager USER: succeeds if there is a systemd that the user can ask.
start_scope_manager() {
  local uid
  uid=$(id -u "$1")
  ((uid == 0)) && return
  ((EUID != 0)) || systemctl start "user@$uid.service"
  [[ -S /run/user/$uid/bus ]]
}

# Prints our own cgroup folder in each hierarchy whose children can limit memory, CPU or processes.
own_cgroups() {
  local controllers path folder
  while IFS=: read -r _ controllers path; do
    folder=/sys/fs/cgroup${controllers:+/$controllers}${path%/}
    case ,$controllers, in
      *,memory,* | *,cpu,* | *,pids,*) ;;
      ,,) grep -qsw memory "$folder/cgroup.subtree_control" || continue ;;
      *) continue ;;
    esac
    if [[ -w $folder ]]; then echo "$folder"; fi
  done </proc/self/cgroup
}

# can_have_cgroups USER
can_have_cgroups() {
  if systemd_owns_cgroups; then start_scope_manager "$1"; else [[ -n $(own_cgroups) ]]; fi
}

# delegate_cgroups NAME USER: prints the folders that it made.
delegate_cgroups() {
  local parent
  own_cgroups | while read -r parent; do
    mkdir "$parent/$1"
    chown -R "$2" "$parent/$1"
    echo "$parent/$1"
  done
}

# enter_cgroups FOLDER...: moves the calling shell, so call it in a subshell.
enter_cgroups() {
  local folder
  for folder in "$@"; do
    echo "$BASHPID" >"$folder/cgroup.procs"
  done
}

# Whatever is still in one was started by this run, and is ended with it.
remove_cgroup() {
  local _
  for _ in {1..50}; do
    grep -rh --include=cgroup.procs . "$1" | xargs -r kill -KILL 2>/dev/null || true
    find "$1" -depth -type d -exec rmdir {} + 2>/dev/null && return 0
    sleep 0.1
  done
  echo "could not remove the cgroup $1" >&2
}
