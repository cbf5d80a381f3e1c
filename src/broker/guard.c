#include "broker/guard.h"

#include "broker/questions.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/resolve.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static struct rules rules;
static int lock = -1;
static bool locked;

bool guard_has_rules(void) {
    return lock >= 0;
}

int guard_lock(bool alone) {
    if (!locked)
        locked = flock(lock, alone ? LOCK_EX : LOCK_SH) == 0;
    return locked ? 0 : -1;
}

void guard_unlock(void) {
    if (locked)
        flock(lock, LOCK_UN);
    locked = false;
}

int guard_inspect(const struct entry *entry, struct stat *info) {
    if (entry->form == ENTRY_BEYOND)
        return -1;
    const char *name = entry->form == ENTRY_NAME ? entry->name : "";
    return fstatat(entry->at, name, info, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

enum rules_kind guard_kind_of(mode_t mode) {
    return S_ISDIR(mode) ? RULES_FOLDER : S_ISLNK(mode) ? RULES_LINK : RULES_FILE;
}

enum rules_kind guard_kind(const struct entry *entry) {
    struct stat info;
    return guard_inspect(entry, &info) == 0 ? guard_kind_of(info.st_mode) : RULES_FILE;
}

bool guard_denies(const char *path, enum rules_kind kind) {
    return rules_judge(&rules, path, kind).denied;
}

bool guard_stops_at_link(const char *path) {
    const struct zone *zone = zone_of(path);
    return zone && zone->kind == ZONE_BROKERED && guard_denies(path, RULES_FILE);
}

// Opens the part of the entry's path that ends at `end`.
static int open_twin(struct entry *entry, const char *end) {
    char relative[PATH_MAX];
    const char *start = entry->path + entry->zone->length;
    snprintf(relative, sizeof relative, ".%.*s", (int)(end - start), start);
    fd_close(&entry->twin);
    entry->twin = resolve_unfollowed(entry->zone->twin, relative);
    return entry->twin < 0 ? -1 : 0;
}

int guard_open_file(struct entry *entry) {
    struct stat info;
    if (entry->form == ENTRY_OBJECT && fstat(entry->at, &info) == 0 && info.st_nlink == 0) {
        // It has no name to protect, and its own mount says whether it can be written.
        entry->twin = fcntl(entry->at, F_DUPFD_CLOEXEC, 0);
    } else if (open_twin(entry, strchr(entry->path, '\0')) == 0 && entry->form == ENTRY_OBJECT &&
               !descriptor_same_file(entry->at, entry->twin)) {
        fd_close(&entry->twin);
        errno = ENOENT;
    }
    return entry->twin < 0 ? -1 : 0;
}

// Whether the call fails anyway, so that there is nothing to refuse or to ask.
static long foregone_result(const struct entry *entry, enum guard_use use) {
    struct stat info;
    bool exists = guard_inspect(entry, &info) == 0;
    if (exists)
        return use == GUARD_CREATE ? -EEXIST : 0;
    return entry->form == ENTRY_BEYOND || use == GUARD_REMOVE || use == GUARD_CHANGE ? -ENOENT : 0;
}

static bool may_be_granted(const struct entry *entry, enum guard_use use) {
    struct stat info;
    if (entry->form == ENTRY_OBJECT || entry->zone->kind == ZONE_FREE)
        return false;
    if (entry->zone->kind == ZONE_OWN)
        return entry->form == ENTRY_BEYOND ||
               (fstat(entry->at, &info) == 0 && resolve_is_placeholder(&info));
    long foregone = foregone_result(entry, use);
    return foregone == 0 || (foregone == -ENOENT && entry->zone->kind == ZONE_HIDDEN);
}

// "change", "create" and "mkdir" need only the path itself to be granted. "add" and "remove" need
// its folder.
static const char *question_kind(const struct call *call, enum guard_use use) {
    if (call->operation == TRAP_MKDIR)
        return "mkdir";
    if (use == GUARD_CHANGE || use == GUARD_REMOVE)
        return use == GUARD_CHANGE ? "change" : "remove";
    return call->operation == TRAP_OPEN && !(call->flags & O_EXCL) ? "create" : "add";
}

long guard_admit(struct call *call, struct entry *entry, enum guard_use use, enum rules_kind kind) {
    struct question question = {question_kind(call, use), entry->path, rules_kind_names[kind]};
    if (!entry->zone)
        return CALL_CONTINUE;
    if (entry->zone->kind != ZONE_BROKERED)
        return may_be_granted(entry, use) ? questions_ask(call, &question, CALL_CONTINUE)
                                          : CALL_CONTINUE;
    bool has_name = entry->form == ENTRY_NAME && entry->path[entry->zone->length];
    if (entry->form == ENTRY_BEYOND || (use != GUARD_CHANGE && !has_name))
        return CALL_CONTINUE;
    if (rules_judge(&rules, entry->path, kind).word) {
        long foregone = foregone_result(entry, use);
        return foregone ? foregone : questions_ask(call, &question, -EACCES);
    }
    if (guard_lock(false) < 0)
        return -errno;
    return call_result(use == GUARD_CHANGE ? guard_open_file(entry)
                                           : open_twin(entry, entry->name - 1));
}

struct move {
    struct call *call;
    char paths[2][PATH_MAX];
};

// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth.
static long admit_contents(struct move *move, int parent, const char *name) {
    SCOPED_FD int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing)
        return -errno;
    fd_take(&folder);
    size_t sizes[] = {strlen(move->paths[0]), strlen(move->paths[1])};
    long result = 0;
    for (const struct dirent *item; result == 0 && (item = readdir(listing));) {
        struct stat info = {.st_mode = DTTOIF(item->d_type)};
        if (strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0)
            continue;
        if (item->d_type == DT_UNKNOWN)
            result = call_result(fstatat(dirfd(listing), item->d_name, &info, AT_SYMLINK_NOFOLLOW));
        enum rules_kind kind = guard_kind_of(info.st_mode);
        for (int i = 0; i < 2 && result == 0; i++) {
            size_t room = PATH_MAX - sizes[i];
            struct question question = {i == 0 ? "remove" : "add", move->paths[i],
                                        rules_kind_names[kind]};
            if ((size_t)snprintf(move->paths[i] + sizes[i], room, "/%s", item->d_name) >= room)
                result = -ENAMETOOLONG;
            else if (rules_judge(&rules, move->paths[i], kind).word)
                result = questions_ask(move->call, &question, -EACCES);
        }
        if (result == 0 && kind == RULES_FOLDER)
            result = admit_contents(move, dirfd(listing), item->d_name);
    }
    closedir(listing);
    return result;
}

long guard_admit_move(struct call *call, const struct entry *from, const struct entry *to) {
    // What is covered there would be bare in the next run.
    if (zone_any_beneath(from->path))
        return -EBUSY;
    struct move move = {.call = call};
    memcpy(move.paths[0], from->path, PATH_MAX);
    memcpy(move.paths[1], to->path, PATH_MAX);
    return admit_contents(&move, from->twin, from->name);
}

// guard LOCK [WORD]...: sets the rules (see match/rules.h). Until then, every write fails.
static int step_guard(struct worker *worker, char **args) {
    if (rules_load(&rules, (const char *const *)args + 1) < 0)
        return -1;
    SCOPED_FD int folder = lock < 0 ? mounts_open_host(args[0]) : -1;
    if (folder >= 0)
        lock = openat(folder, ".", O_RDONLY | O_CLOEXEC);
    return lock < 0 ? -1 : 0;
}

const struct step guard_steps[] = {
    {"guard", 1, step_guard},
    {0},
};
