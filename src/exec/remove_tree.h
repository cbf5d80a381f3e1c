// Removes what an untrusted command left on disk.
#pragma once

// Removes `path` and all beneath it, whatever its modes and depth, and follows no link within it.
// It fails at a mount within it. A missing path is no error. Nothing may be writing to the tree.
int remove_tree(int base, const char *path);

// The same, but quicker: it leaves a few descriptors open.
int remove_tree_before_exit(int base, const char *path);
