// Steps that build a sandbox's tree of mounts and enter it.
//
// A SOURCE is a path on the host with no link in it. A TARGET is a path in the tree that `root`
// named; it is made if missing, and no link leads out of that tree.
#pragma once

#include "exec/steps.h"

extern const struct step mount_steps[];

// Opens an absolute path without links in the host's tree, also after `enter`.
int mounts_open_host(const char *path);

// Opens a TARGET that is there, and has no link in it.
int mounts_open_target(const char *path);

// Does as the step `hide`. Returns 1 if it covered the path, and 0 if that is not there.
int mounts_hide(const char *path, char **covers);

// Moves this process, which has a mount namespace of its own, to a root that holds only `proc`.
int mounts_enter_empty_root(const char *proc);

// Whether anything was mounted while the command ran. It may then stand in a folder that is
// covered.
bool mounts_has_grafts(void);
