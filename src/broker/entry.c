#include "broker/entry.h"

#include "broker/caller.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/placeholder.h"
#include "linux/resolve.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void entry_close(struct entry *entry) {
    fd_close(&entry->at);
    fd_close(&entry->twin);
}

// Adds `name` to the entry's path.
static int append(struct entry *entry, const char *name) {
    char *path = entry->path;
    size_t size = strcmp(path, "/") == 0 && name[0] ? 0 : strlen(path);
    if (name[0] && (size_t)snprintf(path + size, PATH_MAX - size, "/%s", name) >= PATH_MAX - size)
        return fail(ENTRY_TOO_DEEP);
    if (zone_spell_as_host(path, PATH_MAX) < 0)
        return fail(ENTRY_TOO_DEEP);
    entry->zone = zone_of(path);
    entry->name = entry->zone ? strrchr(path, '/') + 1 : path;
    return 0;
}

int entry_settle(struct entry *entry, enum entry_form form, const char *name) {
    struct stat info = {0};
    if (form != ENTRY_BEYOND &&
        fstatat(entry->at, name, &info, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0 &&
        errno != ENOENT && errno != ENAMETOOLONG)
        return -1;
    entry->form = form;
    entry->mode = info.st_mode;
    entry->inode = info.st_ino;
    return descriptor_path(entry->at, entry->path, PATH_MAX) < 0 ? fail(ENTRY_TOO_DEEP)
                                                                 : append(entry, name);
}

int entry_guess(struct entry *entry, const struct call *call, const char *text) {
    bool absolute = text[0] == '/';
    const char *rest = text + absolute;
    while (strncmp(rest, "./", 2) == 0)
        rest += 2;
    for (const char *name = rest; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL)
        if (strspn(name, ".") == strcspn(name, "/"))
            return -1;
    memcpy(entry->path, "/", 2);
    if (absolute ? !caller_has_plain_root(call)
                 : caller_folder_path(call, call->folders[0], entry->path, PATH_MAX) < 0)
        return -1;
    return strstr(entry->path, " (deleted)") ? -1 : append(entry, rest);
}

bool entry_is_brokered(const struct entry *entry) {
    return entry->zone && entry->zone->kind == ZONE_BROKERED;
}

bool entry_is_shared_alone(const struct entry *entry) {
    return entry->form == ENTRY_NAME && S_ISREG(entry->mode) && entry->zone &&
           !entry->path[entry->zone->length];
}

bool entry_is_awaited(const struct entry *entry) {
    return (!entry->mode || S_ISREG(entry->mode)) && entry->zone && entry->zone->is_awaited &&
           !entry->path[entry->zone->length];
}

bool entry_is_on_host(const struct entry *entry) {
    SCOPED_FD int hosts = mounts_open_host(entry->path);
    return hosts >= 0 || errno == ELOOP;
}

bool entry_stands_in(const struct entry *entry) {
    if (!entry->zone || entry->zone->kind != ZONE_OWN || !S_ISDIR(entry->mode) ||
        !entry->path[entry->zone->length] ||
        !placeholder_matches(&(struct stat){.st_mode = entry->mode}))
        return false;
    return entry_is_on_host(entry);
}

bool entry_is_in_placeholder(const struct entry *entry) {
    struct stat info;
    return fstat(entry->at, &info) == 0 && placeholder_matches(&info);
}

struct entry_name entry_name(const struct entry *entry) {
    struct entry_name name;
    snprintf(name.text, sizeof name.text, "%s%s", entry->name, entry->slash ? "/" : "");
    return name;
}

int entry_open(const struct entry *entry) {
    if (entry->form == ENTRY_BEYOND)
        return fail(ENOENT);
    return entry->form == ENTRY_NAME ? resolve_unfollowed(entry->at, entry->name)
                                     : fcntl(entry->at, F_DUPFD_CLOEXEC, 0);
}
