// Matches paths against lists of patterns, as git does for .gitignore. Lua compiles the lists.
//
// The words are lists, one after another. Each starts with its verdict, "deny" or "ask". A pattern
// is an absolute glob, with `!` before it to spare what it matches, then `@` for links alone, and
// `/` after it for folders alone. The segment `**` is any number of folders, and `**!a!b` any
// number not named a or b. With ":any_case" after the verdict, all but the patterns that spare also
// match the other spellings of a name (see folded_name.h).
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum rules_kind { RULES_FILE, RULES_FOLDER, RULES_LINK };

// Indexed by the enum, and ended by NULL.
extern const char *const rules_kind_names[];

struct rules {
    struct rule *items;
    size_t count;
    char *folder; // of the last path, since files are mostly made a folder at a time
};

struct rules_match {
    int word; // the pattern's place among the words, from 1; 0 for no match
    bool denied;
    size_t length; // of the part of the path that it matched
};

// Copies the NULL-ended words, in place of the rules that were there.
int rules_load(struct rules *rules, const char *const *words);

void rules_free(struct rules *rules);

// The first list that matches decides. A link also matches where it would stand in for a folder
// that a pattern leads through.
struct rules_match rules_judge(struct rules *rules, const char *path, enum rules_kind kind);
