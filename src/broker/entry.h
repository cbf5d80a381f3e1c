// What a call names, as its caller sees the tree.
#pragma once

#include "broker/call.h"
#include "broker/zones.h"

#include <errno.h>
#include <limits.h>

// Closes the entry when its scope ends.
#define SCOPED_ENTRY __attribute__((cleanup(entry_close)))
#define ENTRY_NONE                                                                                 \
    { .at = -1, .twin = -1 }

// The errno for a path that the kernel could take, and that doesn't fit in an entry.
enum { ENTRY_TOO_DEEP = ERANGE };

// The errno for a tree that has changed since the entry was found. The call then starts over.
enum { ENTRY_CHANGED = ERESTART };

static inline int fail(int error) {
    errno = error;
    return -1;
}

enum entry_form {
    ENTRY_NAME,   // `name` in the folder `at`, whether or not it exists
    ENTRY_OBJECT, // `at` itself, reached by a descriptor, `.` or `..`
    ENTRY_BEYOND, // beneath a folder that is missing
};

struct entry {
    enum entry_form form;
    int at;
    bool slash;            // whether the path ended in one
    bool is_past_cover;    // whether the kernel would start from a folder that a grant has covered
    bool is_past_stand_in; // and whether that is another folder than the host's
    bool is_by_link;       // whether the last name was a link of the host's, and was followed
    char path[PATH_MAX];   // without links, as the host spells it
    const char *name;      // its last part
    const struct zone *zone;
    mode_t mode; // of what was there, unfollowed; 0 for nothing
    ino_t inode;
    int twin; // what the guard opened for writing: see guard.h
};

// Fills the entry in, for `name` in the folder `at`.
int entry_settle(struct entry *entry, enum entry_form form, const char *name);

// Settles the entry's path, name and zone from the text alone, for a name that no `.` or `..` leads
// to. Links on the way are not noticed, and nothing is opened.
int entry_guess(struct entry *entry, const struct call *call, const char *text);

bool entry_is_brokered(const struct entry *entry);

// Whether it is a file with a mount of its own.
bool entry_is_shared_alone(const struct entry *entry);

// Whether it is a granted path that the host doesn't have yet. The sandbox may have a file there.
bool entry_is_awaited(const struct entry *entry);

// Whether the host has something at its path, or a link on the way.
bool entry_is_on_host(const struct entry *entry);

// Whether it is a marked folder among the sandbox's own, at a path that the host has.
bool entry_stands_in(const struct entry *entry);

// Whether `at` has that mark.
bool entry_is_in_placeholder(const struct entry *entry);

struct entry_name {
    char text[NAME_MAX + 3];
};

// The last name with its slash, if it had one, since the kernel gives that a meaning.
struct entry_name entry_name(const struct entry *entry);

// Opens what is there, without following it.
int entry_open(const struct entry *entry);

void entry_close(struct entry *entry);
