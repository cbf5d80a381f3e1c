#include "match/rules.h"

#include "match/folded_name.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEGMENTS = 63 };

static const char ANY_CASE[] = ":any_case";

const char *const rules_kind_names[] = {"file", "folder", "link", NULL};

// Each mask has one bit for each segment.
struct rule {
    char *text;
    const char *segments[MAX_SEGMENTS];
    int count;
    uint64_t deep, plain; // those that are `**`, and those with no wildcard
    uint64_t expected;    // while judging: those that the next name may match
    uint64_t at_folder;   // the same, after the remembered folder
    int word, list;
    bool denies, folds, spares, folders_only, links_only;
};

static uint64_t bit(int index) {
    return UINT64_C(1) << index;
}

static int compile(struct rule *rule, const char *pattern) {
    rule->spares = pattern[0] == '!';
    rule->folders_only = strchr(pattern, '\0')[-1] == '/';
    rule->links_only = pattern[rule->spares] == '@';
    if (!(rule->text = strdup(pattern + rule->spares + rule->links_only)))
        return -1;
    char *rest = NULL;
    for (char *part = strtok_r(rule->text, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (rule->count == MAX_SEGMENTS) {
            errno = ENAMETOOLONG;
            return -1;
        }
        rule->deep |= strncmp(part, "**", 2) == 0 ? bit(rule->count) : 0;
        rule->plain |= strpbrk(part, "*?[\\") ? 0 : bit(rule->count);
        rule->segments[rule->count++] = part;
    }
    return 0;
}

void rules_free(struct rules *rules) {
    for (size_t i = 0; i < rules->count; i++)
        free(rules->items[i].text);
    free(rules->items);
    free(rules->folder);
    *rules = (struct rules){0};
}

int rules_load(struct rules *rules, const char *const *words) {
    size_t total = 0;
    while (words[total])
        total++;
    struct rules loaded = {.items = malloc((total + 1) * sizeof *loaded.items)};
    if (!loaded.items)
        return -1;
    int list = 0;
    for (int i = 0; words[i]; i++) {
        if (words[i][0] != '/' && words[i][0] != '!' && words[i][0] != '@') {
            list = i;
            continue;
        }
        struct rule *rule = &loaded.items[loaded.count++];
        *rule = (struct rule){.word = i + 1, .list = list, .denies = words[list][0] != 'a'};
        rule->folds = words[i][0] != '!' && strstr(words[list], ANY_CASE);
        if (compile(rule, words[i]) < 0) {
            rules_free(&loaded);
            return -1;
        }
    }
    rules_free(rules);
    *rules = loaded;
    return 0;
}

// `**` may also match nothing.
static uint64_t skip_deep(const struct rule *rule, uint64_t expected) {
    for (uint64_t more; (more = (expected & rule->deep) << 1 & ~expected);)
        expected |= more;
    return expected;
}

static bool is_excepted(const char *segment, const char *name) {
    size_t size = strcspn(name, "!");
    if (name[size])
        return false;
    for (const char *mark = strchr(segment, '!'); mark; mark = strchr(mark + 1, '!'))
        if (strncmp(mark + 1, name, size) == 0 && (mark[size + 1] == '!' || !mark[size + 1]))
            return true;
    return false;
}

static bool fits(const struct rule *rule, int index, const char *name) {
    const char *segment = rule->segments[index];
    if ((rule->plain & bit(index) ? strcmp(segment, name) : fnmatch(segment, name, 0)) == 0)
        return true;
    return rule->folds && folded_name_fits(segment, name);
}

// Takes one more name, and returns whether the rule matches the path up to it.
static bool advance(struct rule *rule, const char *name, enum rules_kind kind) {
    uint64_t stayed = 0;
    uint64_t moved = 0;
    for (uint64_t left = rule->expected & ~bit(rule->count); left; left &= left - 1) {
        int index = __builtin_ctzll(left);
        if (rule->deep & bit(index))
            stayed |= is_excepted(rule->segments[index], name) ? 0 : bit(index);
        else if (fits(rule, index, name))
            moved |= bit(index + 1);
    }
    rule->expected = skip_deep(rule, stayed | moved);
    if (rule->links_only)
        return kind == RULES_LINK && moved & bit(rule->count);
    if (kind == RULES_LINK && !rule->spares)
        return moved != 0;
    return moved & bit(rule->count) && (kind == RULES_FOLDER || !rule->folders_only);
}

// `leaf` is the path's last name. With `resumes`, all before it is the remembered folder.
static struct rules_match judge_list(struct rule *first, const struct rule *end, const char *path,
                                     const char *leaf, bool resumes, enum rules_kind kind) {
    for (struct rule *rule = first; rule < end; rule++)
        rule->expected = resumes ? rule->at_folder : skip_deep(rule, 1);
    for (const char *next = resumes ? leaf : path + strspn(path, "/"); *next;) {
        for (struct rule *rule = first; rule < end && next == leaf; rule++)
            rule->at_folder = rule->expected;
        char name[NAME_MAX + 1];
        size_t size = strcspn(next, "/");
        size_t kept = size < NAME_MAX ? size : NAME_MAX;
        memcpy(name, next, kept);
        name[kept] = '\0';
        size_t length = (size_t)(next - path) + size;
        next += size + strspn(next + size, "/");
        const struct rule *last = NULL;
        for (struct rule *rule = first; rule < end; rule++)
            if (rule->expected && advance(rule, name, *next ? RULES_FOLDER : kind))
                last = rule;
        if (last && !last->spares)
            return (struct rules_match){last->word, last->denies, length};
    }
    return (struct rules_match){0};
}

struct rules_match rules_judge(struct rules *rules, const char *path, enum rules_kind kind) {
    const char *leaf = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t size = (size_t)(leaf - path);
    bool resumes = leaf[0] && rules->folder && strlen(rules->folder) == size &&
                   memcmp(rules->folder, path, size) == 0;
    struct rules_match match = {0};
    for (size_t first = 0, end = 0; first < rules->count && !match.word; first = end) {
        while (end < rules->count && rules->items[end].list == rules->items[first].list)
            end++;
        match = judge_list(rules->items + first, rules->items + end, path, leaf, resumes, kind);
    }
    if (!resumes) {
        free(rules->folder);
        // After a match, some lists have not been as far as the leaf.
        rules->folder = leaf[0] && !match.word ? strndup(path, size) : NULL;
    }
    return match;
}
