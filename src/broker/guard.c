#include "broker/guard.h"

#include "broker/git_locks.h"
#include "broker/questions.h"
#include "broker/twin.h"
#include "broker/write_lock.h"

#include <errno.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct rules rules;
static bool has_rules;

bool guard_has_rules(void) {
    return has_rules;
}

enum rules_kind guard_kind_of(mode_t mode) {
    return S_ISDIR(mode) ? RULES_FOLDER : S_ISLNK(mode) ? RULES_LINK : RULES_FILE;
}

enum rules_kind guard_kind(const struct entry *entry) {
    return guard_kind_of(entry->mode);
}

bool guard_matches(const char *path, enum rules_kind kind) {
    return rules_judge(&rules, path, kind).word != 0;
}

bool guard_denies(const char *path, enum rules_kind kind) {
    return rules_judge(&rules, path, kind).denied;
}

bool guard_stops_at_link(const char *path) {
    const struct zone *zone = zone_of(path);
    return zone && zone->kind == ZONE_BROKERED && guard_denies(path, RULES_FILE);
}

// Whether the call fails anyway, so that there is nothing to refuse or to ask.
static long foregone_result(const struct entry *entry, enum guard_use use) {
    if (entry->mode)
        return use == GUARD_CREATE ? -EEXIST : 0;
    return entry->form == ENTRY_BEYOND || use == GUARD_REMOVE || use == GUARD_CHANGE ? -ENOENT : 0;
}

static bool may_be_granted(const struct entry *entry, enum guard_use use) {
    // `mkdir -p` may try every folder on the way, and expects EEXIST.
    if (entry->form == ENTRY_OBJECT || (use == GUARD_CREATE && S_ISDIR(entry->mode)))
        return false;
    if (entry->zone->kind == ZONE_FREE)
        return use == GUARD_REMOVE && entry_is_shared_alone(entry);
    if (entry->zone->kind == ZONE_OWN)
        return entry->form == ENTRY_BEYOND || entry_is_in_placeholder(entry);
    long foregone = foregone_result(entry, use);
    return foregone == 0 || (foregone == -ENOENT && entry->zone->kind == ZONE_HIDDEN);
}

// Whether it empties the sandbox's own file at a granted path, so that the host's can take its
// place.
static bool starts_afresh(const struct call *call, const struct entry *entry) {
    return call->operation == TRAP_OPEN && call->flags & O_TRUNC && entry->mode &&
           entry_is_awaited(entry);
}

// "change", "create" and "mkdir" need only the path itself to be granted. "add" and "remove" need
// its folder. "mkdir_afresh" lacks its parent, where nothing stands in for a path of the host's.
// "add_file" is an "add" that can do with an empty file, if pcsh makes and shares one.
static const char *question_kind(const struct call *call, const struct entry *entry,
                                 enum guard_use use) {
    if (call->operation == TRAP_MKDIR)
        return entry->form == ENTRY_BEYOND && !entry_is_in_placeholder(entry) ? "mkdir_afresh"
                                                                              : "mkdir";
    if (starts_afresh(call, entry))
        return "create";
    if (use == GUARD_CHANGE || use == GUARD_REMOVE)
        return use == GUARD_CHANGE ? "change" : "remove";
    if (call->operation == TRAP_OPEN)
        return call->flags & O_EXCL ? "add_file" : "create";
    return call->operation == TRAP_RENAME && entry_is_awaited(entry) ? "add_file" : "add";
}

bool guard_would_shadow(const struct entry *entry) {
    if (entry->form != ENTRY_NAME || entry->mode || !entry->zone || entry->zone->kind != ZONE_OWN ||
        entry->name != entry->path + entry->zone->length + 1)
        return false;
    return entry_is_on_host(entry);
}

long guard_ask_about_shadow(struct call *call, const struct entry *entry) {
    const char *kind = call->operation == TRAP_MKDIR ? "shadow" : "shadow_file";
    return questions_ask(call, &(struct question){kind, entry->path, ""}, CALL_CONTINUE);
}

long guard_pass_on(const struct entry *entry) {
    if (!entry_is_brokered(entry) || entry->mode)
        return CALL_CONTINUE;
    return entry->form == ENTRY_NAME && strlen(entry->name) > NAME_MAX ? -ENAMETOOLONG : -ENOENT;
}

// `found` is what the host has there, or NULL.
static long admit_lock(struct call *call, const struct entry *entry, enum guard_use use,
                       const struct stat *found) {
    char config[PATH_MAX];
    bool is_exclusive = call->operation == TRAP_OPEN && use == GUARD_PUT && call->flags & O_EXCL;
    if (is_exclusive || !git_locks_find_config(entry->path, config) ||
        !guard_matches(config, RULES_FILE))
        return 0;
    if ((use == GUARD_REMOVE || use == GUARD_CHANGE) && (!found || git_locks_is_own(found)))
        return found ? 0 : -ENOENT;
    return questions_ask(call, &(struct question){"create", config, "file"}, -EACCES);
}

// The caller's tree can be one of its own making, so this goes by what the host has there.
static long admit_twin(struct call *call, const struct entry *entry, enum guard_use use) {
    struct stat info;
    const char *name = use == GUARD_CHANGE ? "" : entry->name;
    bool exists = use != GUARD_CREATE &&
                  fstatat(entry->twin, name, &info, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
    if (exists && (info.st_mode ^ entry->mode) & S_IFMT &&
        guard_matches(entry->path, guard_kind_of(info.st_mode)))
        return -EACCES;
    return admit_lock(call, entry, use, exists ? &info : NULL);
}

long guard_admit(struct call *call, struct entry *entry, enum guard_use use, enum rules_kind kind) {
    struct question question = {question_kind(call, entry, use), entry->path,
                                rules_kind_names[kind]};
    if (!entry->zone)
        return CALL_CONTINUE;
    if (starts_afresh(call, entry))
        call->mode = entry->mode & ACCESSPERMS;
    if (entry->zone->kind != ZONE_BROKERED)
        return may_be_granted(entry, use) ? questions_ask(call, &question, CALL_CONTINUE)
                                          : CALL_CONTINUE;
    bool has_name = entry->form == ENTRY_NAME && entry->path[entry->zone->length];
    if (entry->form == ENTRY_BEYOND || (use != GUARD_CHANGE && !has_name))
        return guard_pass_on(entry);
    if (guard_matches(entry->path, kind)) {
        long foregone = foregone_result(entry, use);
        return foregone ? foregone : questions_ask(call, &question, -EACCES);
    }
    if (write_lock_take(false) < 0)
        return -errno;
    if ((use == GUARD_CHANGE ? twin_open_file(entry) : twin_open_folder(entry)) < 0)
        return -errno;
    return admit_twin(call, entry, use);
}

int guard_create(const struct entry *entry, int flags, mode_t mode) {
    char config[PATH_MAX];
    if (!guard_has_rules() || guard_matches(entry->path, RULES_FILE) ||
        git_locks_find_config(entry->path, config) || write_lock_take(false) < 0)
        return -1;
    struct open_how how = {
        .flags = (unsigned)flags | O_EXCL | O_CLOEXEC,
        .mode = mode & ALLPERMS,
        .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH | RESOLVE_NO_XDEV,
    };
    const char *relative = entry->path + entry->zone->length;
    return (int)syscall(SYS_openat2, entry->zone->twin, relative + (relative[0] == '/'), &how,
                        sizeof how);
}

// guard LOCK [WORD]...: sets the rules (see match/rules.h). Until then, every write fails.
static int step_guard(struct worker *worker, char **args) {
    if (rules_load(&rules, (const char *const *)args + 1) < 0)
        return -1;
    has_rules = has_rules || write_lock_open(args[0]) == 0;
    return has_rules ? 0 : -1;
}

const struct step guard_steps[] = {
    {"guard", 1, step_guard},
    {0},
};
