// Follows a path, name by name, to its entry.
#pragma once

#include "broker/entry.h"

// Says whether a walk ends at the link at this path, rather than follow it.
typedef bool entry_stops(const char *path);

// Finds the call's first (0) or second (1) path. A last link is followed only with `follow`.
int entry_find(struct entry *entry, const struct call *call, int which, entry_stops *follow);

// Finds the file that a call works on. A last slash follows a link, and needs a folder.
int entry_find_subject(struct entry *entry, const struct call *call, entry_stops *follow);

// As entry_find_subject, for a call that heeds AT_SYMLINK_NOFOLLOW and takes no O_PATH descriptor.
int entry_find_changed(struct entry *entry, const struct call *call, entry_stops *follow);

// As entry_find, for a path that has been copied already.
int entry_find_text(struct entry *entry, const struct call *call, int folder, const char *text,
                    entry_stops *follow);

// For `follow`: follows every link.
bool entry_never_stops(const char *path);
