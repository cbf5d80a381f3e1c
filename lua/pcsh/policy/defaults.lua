-- The built-in rules.

---Each names a file of trusted certificates, or folders of them.
-- stylua: ignore
local CA_VARIABLES = {
  "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
  "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE",
}

-- stylua: ignore
local CHROMIUM_PROFILES = {
  "~/.config/google-chrome", "~/.config/chromium", "~/.config/BraveSoftware",
  "~/.config/microsoft-edge",
}

-- stylua: ignore
return {
  ---The host's own programs and settings, read-only on the `host` image. Of /var, only what
  ---programs look things up in: the rest holds logs, mail and sockets.
  system = {
    "/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
    "/gnu/store", "/snap", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/pacman", "/var/lib/texmf",
    "/var/lib/ghc", "/var/lib/ca-certificates", "/var/cache/fontconfig", "/var/usrlocal",
  },

  kernel_folders = { "/proc", "/sys", "/dev" },

  ---The whole host, and what every sandbox has its own of.
  never_shared = { ["/"] = true, ["/proc"] = true, ["/sys"] = true, ["/dev"] = true },

  ---What is an image's own layout, besides the folders above.
  image_system = { "/var", "/run" },

  ---pi-sandbox's defaults. A list in a sandbox.json stands in for the one here.
  shared_with_pi = {
    allow_read = { ".", "~/.config", "~/.local", "Library" },
    allow_write = { "." },
    deny_read = { "/Users", "/home" },
    deny_write = {
      ".env", ".env.*", "*.pem", "*.key",
      "!.env.example", "!.env.sample", "!.env.template", "!.env.dist", "!.env.*.example",
      -- Every conda environment has a bundle of CAs.
      "!**/.pixi/**/*.pem",
    },
    allowed_domains = {
      "npmjs.org", "*.npmjs.org", "registry.yarnpkg.com", "pypi.org", "*.pypi.org",
      "files.pythonhosted.org", "github.com", "*.github.com", "raw.githubusercontent.com",
    },
  },

  ---What reports call the rules that no list holds.
  GIT_CONFIG = "git's config", TOOLCHAINS = "toolchains on PATH", SYSTEM = "system folders",

  ---What every sandbox has in /dev, beside its own pts and shm.
  devices = { "null", "zero", "full", "random", "urandom", "tty" },
  device_links = {
    fd = "/proc/self/fd", stdin = "/proc/self/fd/0", stdout = "/proc/self/fd/1",
    stderr = "/proc/self/fd/2", ptmx = "pts/ptmx",
  },

  ---What sandbox.json's `allowGitConfig` comes to.
  SPARE_GIT_CONFIG = "!./.git/config",

  MAX_GIT_CONFIG_BYTES = 16 << 20,

  ---Each is shown unless a secret lies in the way.
  git_config = { "~/.gitconfig", "~/.config/git", "~/.gitignore", "~/.gitignore_global" },

  ---Files that make the host run code, other than git's.
  ask_write = {
    ".pi/**", "./.mcp.json", ".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json",
    ".vscode/mcp.json", ".idea/**", ".zed/**", ".cursor/*.json", ".claude/*.json",
    ".claude/hooks/**", ".claude/commands/**", ".claude/agents/**", ".husky/**",
    ".hg/hgrc*", ".hg/sharedpath", ".jj/repo/config.toml", ".jj/workspace-config.toml",
    "./.envrc.local", ".helix/**",
  },

  allowed_registries = { "docker.io", "ghcr.io", "quay.io" },

  ---Folders that tools write to as a matter of course. Where the host's is readable, the sandbox's
  ---own is laid over it.
  layered = { ".config", ".local", ".cache" },

  ---Home, and the credential stores in it.
  private = {
    "~",
    "~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker", "~/.netrc", "~/.npmrc",
    "~/.pypirc", "~/.pgpass", "~/.git-credentials", "~/.vault-token", "~/.password-store",
    "~/.mozilla", "~/.pki", "~/.cargo/credentials", "~/.cargo/credentials.toml",
    "~/.gem/credentials", "~/.terraform.d/credentials.tfrc.json", "~/.pi/agent/auth.json",
    "~/.claude/.credentials.json", "~/.codex/auth.json", "~/.cache/huggingface/token",
    "~/.cache/huggingface/stored_tokens", "~/.local/share/gem/credentials",
    "~/.config/gh", "~/.config/hub", "~/.config/glab-cli", "~/.config/git/credentials",
    "~/.config/github-copilot", "~/.config/gcloud", "~/.config/doctl", "~/.config/rclone",
    "~/.config/op", "~/.config/1Password", "~/.config/Bitwarden", "~/.config/sops",
    "~/.config/containers/auth.json", "~/.config/helm/registry", "~/.config/composer/auth.json",
    "~/.config/pypoetry/auth.toml", "~/.config/configstore", "~/.config/.wrangler",
    "~/.config/mozilla", "~/.config/Slack", "~/.config/Signal", "~/.config/discord",
    "~/.local/share/keyrings", "~/.local/share/kwalletd", "~/.local/share/python_keyring",
    "~/.local/share/uv/credentials", "~/.local/share/opencode/auth.json",
    "~/.local/share/fish/fish_history", "~/.local/share/atuin", "~/.local/share/pki",
    table.unpack(CHROMIUM_PROFILES),
  },
  chromium_profiles = CHROMIUM_PROFILES,

  ---The secrets in those stores that a manager of dotfiles may link one by one.
  linked_secrets = {
    "~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519", "~/.aws/credentials", "~/.kube/config",
    "~/.docker/config.json", "~/.config/gh/hosts.yml", "~/.config/glab-cli/config.yml",
    "~/.config/rclone/rclone.conf",
  },

  ---Root's commands own these files, even with no capabilities.
  system_secrets = {
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/security/opasswd",
    "/etc/sudoers", "/etc/sudoers.d", "/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_dsa_key",
    "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key", "/etc/ssl/private",
    "/etc/pki/tls/private", "/etc/letsencrypt", "/etc/krb5.keytab", "/etc/sssd", "/etc/wireguard",
    "/etc/openvpn", "/etc/ipsec.secrets", "/etc/ppp", "/etc/wpa_supplicant", "/etc/netplan",
    "/etc/NetworkManager/system-connections", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
    "/etc/credstore", "/etc/credstore.encrypted", "/etc/cryptsetup-keys.d", "/etc/kubernetes",
    "/etc/rancher", "/etc/docker", "/etc/mysql/debian.cnf",
  },

  ---Variables that every sandbox gets from the host. A final `*` matches any ending.
  env = {
    "TERM", "COLORTERM", "LANG", "LANGUAGE", "LC_*", "TZ", "NO_COLOR", "CI",
    -- Without it, root's git refuses the checkout of the user who ran sudo.
    "SUDO_UID",
    table.unpack(CA_VARIABLES),
  },
  ca_variables = CA_VARIABLES,

  ---Variables that only the `host` image gets.
  host_env = {
    "PATH", "SHELL", "USER", "LOGNAME", "EDITOR", "VISUAL", "PAGER", "CC", "CXX", "CUDA_HOME",
    "PKG_CONFIG_PATH", "NVM_DIR", "NVM_BIN", "VOLTA_HOME", "PNPM_HOME", "PYENV_ROOT",
    "PYENV_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN",
    "GOROOT", "GOPATH", "JAVA_HOME", "SDKMAN_DIR", "RBENV_ROOT", "GEM_HOME", "ASDF_DIR",
    "ASDF_DATA_DIR", "DOTNET_ROOT", "OCAMLLIB", "CAML_LD_LIBRARY_PATH",
    "OPAM_SWITCH_PREFIX", "GOTOOLCHAIN",
    -- A compiler that comes without these pairs the system's headers with its own libraries.
    "CPP", "FC", "AR", "LD", "RANLIB", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "LDFLAGS",
    "CMAKE_PREFIX_PATH", "CMAKE_ARGS", "CONDA_BUILD_SYSROOT",
  },
}
