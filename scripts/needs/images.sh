# shellcheck shell=bash
# shellcheck disable=SC2317 # called by name

# A minimal Debian as one layer, from the mirror that this host's apt uses.
from_debootstrap() (
  folder=$1 suite=$2
  source scripts/lib/debian.sh
  [[ -n $(debian_mirror) ]] || update_package_lists
  mirror=$(debian_mirror)
  root=$folder/root
  mkdir -p "$root"
  # Also after a failure, since only root can remove it.
  trap 'as_root rm -rf --one-file-system "$root"' EXIT
  as_root /usr/sbin/debootstrap --variant=minbase "$suite" "$root" "$mirror" >/dev/null
  as_root tar --create --numeric-owner --one-file-system --directory "$root" \
    --exclude='./var/cache/apt/*.bin' --exclude='./var/cache/apt/archives/*.deb' \
    --exclude='./var/lib/apt/lists/*_*' --exclude=./etc/apt/sources.list . >"$folder/root.tar"
  sha256sum <"$folder/root.tar" >"$folder/root.tar.sha256"
  gzip "$folder/root.tar"
)

package test zstd /usr/bin/zstd
tool test,bench,old-kernel debian bookworm from_debootstrap bookworm
package test bzip2 '/*bin/bzip2'
package test gpg-agent /usr/bin/gpg-agent
package test pass /usr/bin/pass
# Installed, it would bring GNOME's keyring into the user's desktop.
tool test credentials bookworm from_debian golang-docker-credential-helpers ./usr/bin
