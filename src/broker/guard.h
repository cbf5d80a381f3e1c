// Stands between a call and the writable twin of a brokered folder.
#pragma once

#include "broker/entry.h"
#include "match/rules.h"

#include <sys/stat.h>

extern const struct step guard_steps[];

// What a call does to an entry.
enum guard_use {
    GUARD_CREATE, // makes it, and fails if it is there
    GUARD_PUT,    // makes it, or changes what is there
    GUARD_REMOVE, // takes the name away
    GUARD_CHANGE, // changes the file itself, which must be there
};

// Returns 0 if the broker is to carry the call out. `entry->twin` is then the file itself for
// GUARD_CHANGE, and its folder otherwise. Any other value is what the call comes to.
long guard_admit(struct call *call, struct entry *entry, enum guard_use use, enum rules_kind kind);

// Makes a new file at a guessed entry in a brokered zone, if no rule matches and no link or mount
// is on the way. The host may have mounted what the sandbox was never shown.
int guard_create(const struct entry *entry, int flags, mode_t mode);

bool guard_has_rules(void);

// The result of a call that the broker has no part in. The kernel is not asked about a name that is
// missing: another thread may make it meanwhile, and the mount would then call itself read-only.
long guard_pass_on(const struct entry *entry);

// Whether a rule refuses the path, or has it asked for.
bool guard_matches(const char *path, enum rules_kind kind);

// Whether a rule refuses the path outright, with no question.
bool guard_denies(const char *path, enum rules_kind kind);

// For entry_find: a protected link is not written through.
bool guard_stops_at_link(const char *path);

// The kind of what is there, or RULES_FILE for nothing.
enum rules_kind guard_kind(const struct entry *entry);

enum rules_kind guard_kind_of(mode_t mode);

// Whether it would be at the top of the sandbox's own home or /tmp, where the host has that name.
bool guard_would_shadow(const struct entry *entry);

// Lets pcsh put a stand-in for the host's there first.
long guard_ask_about_shadow(struct call *call, const struct entry *entry);
