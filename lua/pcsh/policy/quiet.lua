-- What tools merely look for. It stays hidden without a prompt.

-- stylua: ignore
return {
  ---The built-in `quiet` list. A name with no slash counts in every folder above the project.
  PATHS = {
    "~/.*rc", "~/.*rc.*", "~/.*profile", "~/.bash_*", "~/.zshenv", "~/.zlogin", "~/.zlogout",
    "~/.zcompdump*", "~/.*history", "~/.*hst", "~/.viminfo", "~/.vim", "~/.emacs*", "~/.terminfo",
    "~/.tmux.conf", "~/.pydistutils.cfg", "~/.pip", "~/.conda", "~/.my.cnf", "~/.pgpass",
    "~/.postgresql", "~/.git-credentials", "~/.gitattributes", "~/.mime.types", "~/.magic*",
    "~/.fonts*", "~/.Xauthority", "~/.pki", "~/.dircolors", "~/.hushlogin", "~/.selected_editor",
    "~/.cargo", "~/.gem", "~/.bundle", "~/.m2", "~/.gradle", "~/.java", "~/.nuget", "~/.dotnet",
    "~/.ssh/config", "~/.config/git/credentials", "~/.config/configstore", "~/.config/chromium",
    "~/.config/google-chrome", "~/.config/pypoetry", "~/.config/composer", "~/.config/pcsh",
    "~/.local/share/fish", "~/.local/share/uv", "~/.local/share/python_keyring",
    "/run", "/var/run", "/var/lib", "/var/cache", "/var/db", "/tmp/.X*",
    ".*rc", ".*rc.*", ".*config", ".*ignore", ".*-version", ".git", ".gitattributes", ".cargo",
    ".tool-versions", ".clang-*", ".env", ".env.*", "*.config.*", "package*.json", "[jt]sconfig*.json",
    "node_modules", "*.lock", "pnpm-*.yaml", "*.toml", "setup.cfg", "tox.ini", "pytest.ini",
    "pyvenv.cfg", "conftest.py", "go.mod", "go.work", "pom.xml", "AGENTS.md", "CLAUDE.md",
  },

  ---A sandbox keeps its own, so a miss in these is not even reported.
  CACHES = {
    "~/.cache", "~/.npm", "~/.node-gyp", "~/.yarn", "~/.bun/install", "~/.cargo/registry",
    "~/.cargo/git", "~/.cargo/.*", "~/.m2/repository", "~/.gradle/caches", "~/go/pkg", "~/.ccache",
    "/tmp/node-compile-cache", "/tmp/v8-compile-cache*", "/tmp/hsperfdata_*", "/tmp/pytest-of-*",
    "/tmp/jiti", "/tmp/tsx-*", "/tmp/jest*", "/**/__pycache__",
  },

  ---The C library and others try these sockets whenever they run.
  SOCKETS = { "/run/nscd", "/var/run/nscd", "/run/systemd", "/run/dbus", "/var/lib/sss", "/dev/log" },
}
