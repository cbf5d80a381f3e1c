// Judges all that a folder holds, for calls that change all of that at once. Each function returns
// 0 if the call may go on, and otherwise what it comes to.
#pragma once

#include "broker/entry.h"
#include "exec/steps.h"

extern const struct step contents_steps[];

// Whether it is a folder that must stay in its place, or one above that.
bool contents_is_fixed(const struct entry *entry);

// Under its present names, and under `to`.
long contents_admit_move(struct call *call, const struct entry *from, const struct entry *to);

// The next run would find no config and no hidden file in a folder that is closed to its owner, and
// its command could open that again. `entry->twin` is the file that the call changes.
long contents_admit_mode(struct call *call, const struct entry *entry);
