// Trees of mounts, by descriptor. One is put together while detached, and appears whole.
//
// `words` are NULL-ended, and may hold ro, dev and noexec. A tree is always nosuid.
#pragma once

unsigned tree_attributes(char **words);

// Both return a detached tree that the caller owns. A word KEY=VALUE is an option of the new one.
int tree_copy(int source, char **words);
int tree_make(const char *type, char **words);

// Fails, and keeps errno, if either descriptor is -1.
int tree_attach(int tree, int target);

// Makes the tree the root of this process and of its mount namespace.
int tree_enter(int tree);
