// Opens for reading. The mounts decide what is read; this only notices a path that is hidden, in
// order to ask.

#include "broker/operations.h"
#include "broker/questions.h"
#include "broker/walk.h"
#include "exec/fd.h"
#include "linux/placeholder.h"
#include "linux/resolve.h"

#include <errno.h>
#include <stdio.h>

static bool may_hide(const struct entry *entry) {
    return entry->zone && (entry->zone->kind == ZONE_OWN || entry->zone->kind == ZONE_HIDDEN);
}

// Compilers and git look for many files that are simply not there.
static bool is_plainly_missing(const struct call *call, const char *text) {
    struct entry entry;
    if (entry_guess(&entry, call, text) < 0 || may_hide(&entry))
        return false;
    SCOPED_FD int found = resolve_exact(AT_FDCWD, entry.path);
    return found < 0 && errno == ENOENT;
}

long broker_read(struct call *call) {
    char text[PATH_MAX];
    char from_proc[PATH_MAX + 32];
    struct stat info;
    if (call->folders[0] != AT_FDCWD || call_read_text(call, call->paths[0], text, PATH_MAX) < 0)
        return CALL_CONTINUE;
    // Most opens are of libraries and headers.
    const struct zone *system = zone_path_within(text, "/usr") ? zone_of(text) : NULL;
    if (system && system->kind != ZONE_HIDDEN)
        return CALL_CONTINUE;
    snprintf(from_proc, sizeof from_proc, "/proc/%u/cwd/%s", call->notice.pid, text);
    bool found = stat(text[0] == '/' ? text : from_proc, &info) == 0;
    bool is_missing = !found && (errno == ENOENT || errno == ENOTDIR);
    if (found ? !placeholder_matches(&info) : !is_missing || is_plainly_missing(call, text))
        return CALL_CONTINUE;
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find_text(&entry, call, AT_FDCWD, text, entry_never_stops) < 0 || !may_hide(&entry))
        return CALL_CONTINUE;
    return questions_ask(call, &(struct question){"read", entry.path, ""}, CALL_CONTINUE);
}
