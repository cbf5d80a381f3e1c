// Judges a path by any rules, and compares the verdict with that of a plain recursive matcher. The
// input's first line is the path, and each further line is a word of the rules.
#include "match/rules.h"

#include <assert.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// The plain matcher takes exponential time in the number of `**`.
enum { MAX_SIZE = 255, MAX_NAMES_COMPARED = 6 };

struct parts {
    char text[MAX_SIZE + 1];
    const char *items[MAX_SIZE + 1];
    int count;
};

static void split(struct parts *parts, const char *text, const char *separator) {
    char *rest = NULL;
    memcpy(parts->text, text, strlen(text) + 1);
    parts->count = 0;
    for (char *part = strtok_r(parts->text, separator, &rest); part;
         part = strtok_r(NULL, separator, &rest))
        parts->items[parts->count++] = part;
    parts->items[parts->count] = NULL;
}

static bool is_excepted(const char *segment, const char *name) {
    struct parts exceptions;
    const char *list = strchr(segment, '!');
    split(&exceptions, list ? list : "", "!");
    for (int i = 0; i < exceptions.count; i++)
        if (strcmp(exceptions.items[i], name) == 0)
            return true;
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool matches(const char *const *segments, const char *const *names, int count) {
    if (!*segments || count == 0)
        return !*segments && count == 0;
    if (strncmp(*segments, "**", 2) != 0)
        return fnmatch(*segments, *names, 0) == 0 && matches(segments + 1, names + 1, count - 1);
    // A `**` at the end stands for folders that lead nowhere.
    return segments[1] &&
           (matches(segments + 1, names, count) ||
            (!is_excepted(*segments, *names) && matches(segments, names + 1, count - 1)));
}

static bool is_pattern(const char *word) {
    return word && (word[0] == '/' || word[0] == '!' || word[0] == '@');
}

// From the outermost folder inwards, the last pattern that matches decides.
static int judge_list(const char *const *words, int first, const struct parts *path, bool folder) {
    for (int depth = 1; depth <= path->count; depth++) {
        int last = -1;
        for (int i = first; is_pattern(words[i]); i++) {
            struct parts pattern;
            split(&pattern, words[i] + (words[i][0] == '!'), "/");
            bool fits = folder || depth < path->count || strchr(words[i], '\0')[-1] != '/';
            last = fits && words[i][words[i][0] == '!'] != '@' &&
                           matches(pattern.items, path->items, depth)
                       ? i
                       : last;
        }
        if (last >= 0 && words[last][0] != '!')
            return last + 1;
    }
    return 0;
}

static int judge(const char *const *words, const struct parts *path, bool folder) {
    int word = 0;
    for (int i = 0; words[i] && !word; i++)
        if (is_pattern(words[i]) && (i == 0 || !is_pattern(words[i - 1])))
            word = judge_list(words, i, path, folder);
    return word;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char text[MAX_SIZE + 1] = {0};
    memcpy(text, bytes, size < MAX_SIZE ? size : MAX_SIZE);
    struct parts lines;
    struct parts path;
    struct rules rules = {0};
    split(&lines, text, "\n");
    const char *const *words = lines.items + 1;
    if (lines.count == 0 || rules_load(&rules, words) < 0)
        return 0;
    split(&path, lines.items[0], "/");
    for (enum rules_kind kind = RULES_FILE; kind <= RULES_LINK; kind++) {
        struct rules_match match = rules_judge(&rules, lines.items[0], kind);
        assert(match.word < lines.count && match.length <= strlen(lines.items[0]));
        assert(!match.word || words[match.word - 1][0] == '/' ||
               (kind == RULES_LINK && words[match.word - 1][0] == '@'));
        if (kind != RULES_LINK && path.count <= MAX_NAMES_COMPARED && !strstr(text, ":any_case"))
            assert(match.word == judge(words, &path, kind == RULES_FOLDER));
    }
    rules_free(&rules);
    return 0;
}
