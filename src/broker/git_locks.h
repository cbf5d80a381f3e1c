// git writes a config anew as NAME.lock, and renames that. A command that could write, link or
// replace the lock of the host's git would so write the config. It may only use one that it made.
#pragma once

#include "exec/steps.h"

#include <limits.h>
#include <sys/stat.h>

extern const struct step git_lock_steps[];

// Whether the path is the lock of one of git's configs, which `config` then names.
bool git_locks_find_config(const char *path, char config[static PATH_MAX]);

// Call with each file that the broker has made.
void git_locks_note_new(const char *path, int file);

bool git_locks_is_own(const struct stat *info);
