#include "match/folded_name.h"

#include <fnmatch.h>
#include <limits.h>
#include <stddef.h>
#include <string.h>

// What Unicode folds or raises to ASCII. None grows longer by it.
static const struct {
    const char *letter, *ascii;
} LETTERS[] = {
    {"\u00df", "ss"},  {"\u0130", "i"},  {"\u0131", "i"},  {"\u017f", "s"},  {"\u1e9e", "ss"},
    {"\u212a", "k"},   {"\ufb00", "ff"}, {"\ufb01", "fi"}, {"\ufb02", "fl"}, {"\ufb03", "ffi"},
    {"\ufb04", "ffl"}, {"\ufb05", "st"}, {"\ufb06", "st"},
};

static const char *ascii_for(const char *text) {
    for (size_t i = 0; i < sizeof LETTERS / sizeof *LETTERS; i++)
        if (strncmp(text, LETTERS[i].letter, strlen(LETTERS[i].letter)) == 0)
            return LETTERS[i].ascii;
    // ext4 and HFS+ pass over invisible characters, each by a list of its own.
    return "";
}

bool folded_name_fits(const char *glob, const char *name) {
    char plain[NAME_MAX + 1];
    char *end = plain;
    for (const char *next = name; *next && next < name + NAME_MAX; next++) {
        if ((unsigned char)*next <= SCHAR_MAX)
            *end++ = *next;
        else
            end = stpcpy(end, ascii_for(next));
    }
    // FAT and Windows drop these.
    while (end > plain && (end[-1] == '.' || end[-1] == ' '))
        end--;
    *end = '\0';
    return fnmatch(glob, name, FNM_CASEFOLD) == 0 || fnmatch(glob, plain, FNM_CASEFOLD) == 0;
}
