// Finds what a call names, as its caller sees the tree.
#pragma once

#include "broker/call.h"
#include "broker/zones.h"

#include <limits.h>

// Closes the entry when its scope ends.
#define SCOPED_ENTRY __attribute__((cleanup(entry_close)))
#define ENTRY_NONE                                                                                 \
    { .at = -1, .twin = -1 }

enum entry_form {
    ENTRY_NAME,   // `name` in the folder `at`, whether or not it exists
    ENTRY_OBJECT, // `at` itself, reached by a descriptor, `.` or `..`
    ENTRY_BEYOND, // beneath a folder that is missing
};

struct entry {
    enum entry_form form;
    int at;
    bool slash;          // whether the path ended in one
    char path[PATH_MAX]; // without links, as the host spells it
    const char *name;    // its last part
    const struct zone *zone;
    int twin; // what the guard opened for writing: see guard.h
};

// Says whether a walk ends at the link at this path, rather than follow it.
typedef bool entry_stops(const char *path);

// Finds the call's first (0) or second (1) path. A last link is followed only with `follow`.
int entry_find(struct entry *entry, const struct call *call, int which, entry_stops *follow);

// As entry_find, for a path that has been copied already.
int entry_find_text(struct entry *entry, const struct call *call, int folder, const char *text,
                    entry_stops *follow);

// For `follow`: follows every link.
bool entry_never_stops(const char *path);

// Opens what is there, without following it.
int entry_open(const struct entry *entry);

void entry_close(struct entry *entry);
