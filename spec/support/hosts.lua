-- Stand-ins for less able hosts, for the `via` option of a run. Each changes only a user and mount
-- namespace of its own, then runs pcsh there as the same user, with no capabilities.
local hosts = {}

local DROP_CAPABILITIES = '\nexec setpriv --inh-caps=-all --ambient-caps=-all -- "$@"'

local function after(set_up, more_flags)
  local unshare =
    { "unshare", "--map-current-user", "--keep-caps", "--mount", table.unpack(more_flags or {}) }
  return table.move({ "sh", "-ec", set_up .. DROP_CAPABILITIES, "sh" }, 1, 4, #unshare + 1, unshare)
end

hosts.after = after

-- The control: the same wrapping, with nothing taken away.
hosts.unchanged = after(":")

hosts.without_user_namespaces = after("echo 0 >/proc/sys/user/max_user_namespaces")

hosts.without_network_namespaces = after("echo 0 >/proc/sys/user/max_net_namespaces")

hosts.without_id_maps = after("mount --no-mtab -o remount,bind,ro /proc")

-- NTFS by FUSE at ~/stick, with that mount option. The driver goes with the pid namespace.
function hosts.with_stick(option)
  local mount = [[
    mkdir -p ~/stick; truncate -s 8M ~/disk; /usr/sbin/mkntfs -qFQ ~/disk >/dev/null 2>&1
    lowntfs-3g -o %s,uid=$(id -u),gid=$(id -g) ~/disk ~/stick]]
  return after(mount:format(option), { "--pid", "--fork", "--mount-proc" })
end

-- ~/served at ~/remote, by sshfs with those options and a server at the other end of two FIFOs.
function hosts.with_sshfs(options)
  local mount = [[
    mkdir -p ~/served ~/remote; rm -f ~/up ~/down; mkfifo ~/up ~/down
    /usr/lib/openssh/sftp-server <>~/up 1<>~/down &
    sshfs -f -o %s :$HOME/served ~/remote <>~/down 1<>~/up &
    until mountpoint -q ~/remote; do kill -0 $!; sleep 0.01; done]]
  return after(mount:format(options), { "--pid", "--fork", "--mount-proc" })
end

-- At ~/dead, as sshfs leaves its mount when it dies.
hosts.with_dead_mount = after([[
mkdir -p ~/dead
mount --no-mtab -i -t fuse -o fd=3,rootmode=40000,user_id=$(id -u),group_id=$(id -g) dead ~/dead \
  3<>/dev/fuse]])

-- As container engines leave it.
hosts.with_masked_proc = after("mount --no-mtab --bind /dev/null /proc/uptime")

local HIDE_SYSTEMD = "[ ! -d /run/systemd ] || mount --no-mtab -t tmpfs none /run/systemd\n"

hosts.without_systemd = after(HIDE_SYSTEMD)

hosts.without_cgroups = after(HIDE_SYSTEMD .. [[
for target in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
  mount --no-mtab -o remount,bind,ro "$target"
done]])

return hosts
