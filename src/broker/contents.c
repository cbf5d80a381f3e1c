#include "broker/contents.h"

#include "broker/guard.h"
#include "broker/powers.h"
#include "broker/questions.h"
#include "exec/fd.h"
#include "match/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static char **fixed = (char *[]){NULL};

struct move {
    struct call *call;
    char paths[2][PATH_MAX];
};

// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth.
static long admit_contents(struct move *move, int parent, const char *name) {
    DIR *listing = fd_list(parent, name);
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? -ENTRY_CHANGED : -errno;
    size_t sizes[] = {strlen(move->paths[0]), strlen(move->paths[1])};
    long result = 0;
    for (const struct dirent *item; result == 0 && (item = fd_next_entry(listing));) {
        struct stat info = {.st_mode = DTTOIF(item->d_type)};
        if (item->d_type == DT_UNKNOWN)
            result = call_result(fstatat(dirfd(listing), item->d_name, &info, AT_SYMLINK_NOFOLLOW));
        enum rules_kind kind = guard_kind_of(info.st_mode);
        for (int i = 0; i < 2 && result == 0; i++) {
            size_t room = PATH_MAX - sizes[i];
            struct question question = {i == 0 ? "remove" : "add", move->paths[i],
                                        rules_kind_names[kind]};
            if ((size_t)snprintf(move->paths[i] + sizes[i], room, "/%s", item->d_name) >= room)
                result = -ENAMETOOLONG;
            else if (guard_matches(move->paths[i], kind))
                result = questions_ask(move->call, &question, -EACCES);
        }
        if (result == 0 && kind == RULES_FOLDER)
            result = admit_contents(move, dirfd(listing), item->d_name);
    }
    // Names that could not be read have not been judged.
    result = result ? result : -errno;
    closedir(listing);
    return result;
}

bool contents_is_fixed(const struct entry *entry) {
    for (char **folder = fixed; *folder && S_ISDIR(entry->mode) && entry->zone; folder++)
        if (path_within(*folder, entry->path))
            return true;
    return false;
}

// The folder is `name` in `from->twin`.
static long admit_folder(struct call *call, const struct entry *from, const char *name,
                         const struct entry *to) {
    // What is covered there would be bare in the next run.
    if (zone_any_beneath(from->path) || contents_is_fixed(from))
        return -EBUSY;
    struct move move = {.call = call};
    memcpy(move.paths[0], from->path, PATH_MAX);
    memcpy(move.paths[1], to->path, PATH_MAX);
    // A folder can be moved without being readable.
    long refusal = powers_raise() < 0 ? -errno : admit_contents(&move, from->twin, name);
    powers_lower();
    return refusal;
}

long contents_admit_move(struct call *call, const struct entry *from, const struct entry *to) {
    return admit_folder(call, from, from->name, to);
}

long contents_admit_mode(struct call *call, const struct entry *entry) {
    const mode_t open = S_IRUSR | S_IXUSR;
    struct stat info;
    if (call->operation != TRAP_CHMOD || (call->mode & open) == open)
        return 0;
    if (fstat(entry->twin, &info) < 0)
        return -errno;
    bool closes = S_ISDIR(info.st_mode) && info.st_mode & open & ~call->mode;
    return closes ? admit_folder(call, entry, ".", entry) : 0;
}

// fix_in_place [FOLDER]...: keeps these, and those above them, from being moved or closed.
static int step_fix_in_place(struct worker *worker, char **args) {
    fixed = args;
    return 0;
}

const struct step contents_steps[] = {
    {"fix_in_place", 0, step_fix_in_place},
    {0},
};
