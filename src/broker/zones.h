// What each part of the sandbox's tree is, as Lua told it. The longest path decides.
#pragma once

#include "exec/steps.h"

#include <stddef.h>

enum zone_kind {
    ZONE_FREE,     // nothing here concerns the broker
    ZONE_OWN,      // the sandbox's own; what is missing may be on the host
    ZONE_HIDDEN,   // stands in for something of the host's
    ZONE_SHOWN,    // the host's, read-only
    ZONE_BROKERED, // the host's, and written only through the broker
};

struct zone {
    enum zone_kind kind;
    const char *path;
    size_t length;   // 0 for the root
    bool is_awaited; // of a hidden zone: it is granted, and the host doesn't have it yet
    int twin;        // of a brokered zone: the same folder, writable
};

extern const struct step zone_steps[];

// Returns NULL for what is not an absolute path. The zone lasts until more steps run.
const struct zone *zone_of(const char *path);

// Rewrites a path inside the sandbox as the host spells it.
int zone_spell_as_host(char *path, size_t room);

// Whether some zone lies at or beneath the folder.
bool zone_any_beneath(const char *folder);
