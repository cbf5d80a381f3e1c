#include "bind/host.h"
#include "exec/fd.h"

#include <fcntl.h>
#include <lauxlib.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

static int remove_acls(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    removexattr(path, "system.posix_acl_default");
    removexattr(path, "system.posix_acl_access");
    return 0;
}

// These mind case, except in a folder with a flag.
static bool goes_by_flag(uint32_t type) {
    enum { ZFS = 0x2fc12fc1 };
    static const uint32_t TYPES[] = {
        EXT4_SUPER_MAGIC,     BTRFS_SUPER_MAGIC,
        XFS_SUPER_MAGIC,      F2FS_SUPER_MAGIC,
        TMPFS_MAGIC,          OVERLAYFS_SUPER_MAGIC,
        RAMFS_MAGIC,          SQUASHFS_MAGIC,
        EROFS_SUPER_MAGIC_V1, ZFS,
    };
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++)
        if (type == TYPES[i])
            return true;
    return false;
}

static int ignores_case(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    struct statfs system;
    if (statfs(path, &system) < 0 || !goes_by_flag((uint32_t)system.f_type))
        return 0;
    int flags = 0;
    SCOPED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    lua_pushboolean(L, ioctl(folder, FS_IOC_GETFLAGS, &flags) == 0 && flags & FS_CASEFOLD_FL);
    return 1;
}

static int may_be_on_fuse(lua_State *L) {
    struct statfs system;
    bool is_known = statfs(luaL_checkstring(L, 1), &system) == 0;
    lua_pushboolean(L, !is_known || system.f_type == FUSE_SUPER_MAGIC);
    return 1;
}

void bind_linux_files(lua_State *L) {
    static const luaL_Reg functions[] = {{"remove_acls", remove_acls},
                                         {"ignores_case", ignores_case},
                                         {"may_be_on_fuse", may_be_on_fuse},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
