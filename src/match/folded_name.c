#include "match/folded_name.h"

#include <fnmatch.h>
#include <limits.h>
#include <stddef.h>
#include <string.h>

// What Unicode folds or raises to ASCII, and what ext4 and HFS+ pass over as invisible. None grows
// longer by it.
static const struct range {
    const char *first, *last, *ascii;
} RANGES[] = {
    {"\u00df", "\u00df", "ss"},       {"\u0130", "\u0131", "i"},
    {"\u017f", "\u017f", "s"},        {"\u1e9e", "\u1e9e", "ss"},
    {"\u212a", "\u212a", "k"},        {"\ufb00", "\ufb00", "ff"},
    {"\ufb01", "\ufb01", "fi"},       {"\ufb02", "\ufb02", "fl"},
    {"\ufb03", "\ufb03", "ffi"},      {"\ufb04", "\ufb04", "ffl"},
    {"\ufb05", "\ufb06", "st"},       {"\u00ad", "\u00ad", ""},
    {"\u034f", "\u034f", ""},         {"\u061c", "\u061c", ""},
    {"\u115f", "\u1160", ""},         {"\u17b4", "\u17b5", ""},
    {"\u180b", "\u180f", ""},         {"\u200b", "\u200f", ""},
    {"\u202a", "\u202e", ""},         {"\u2060", "\u206f", ""},
    {"\u3164", "\u3164", ""},         {"\ufe00", "\ufe0f", ""},
    {"\ufeff", "\ufeff", ""},         {"\uffa0", "\uffa0", ""},
    {"\ufff0", "\ufff8", ""},         {"\U0001bca0", "\U0001bca3", ""},
    {"\U0001d173", "\U0001d17a", ""}, {"\U000e0000", "\U000e0fff", ""},
};

// UTF-8 sorts as its characters do.
static const struct range *range_at(const char *text) {
    for (const struct range *range = RANGES; range < RANGES + sizeof RANGES / sizeof *RANGES;
         range++) {
        size_t size = strlen(range->first);
        if (strnlen(text, size) == size && memcmp(text, range->first, size) >= 0 &&
            memcmp(text, range->last, size) <= 0)
            return range;
    }
    return NULL;
}

bool folded_name_fits(const char *glob, const char *name) {
    char plain[NAME_MAX + 1];
    char *end = plain;
    if (strlen(name) > NAME_MAX)
        return false;
    for (const char *next = name; *next;) {
        const struct range *range = (unsigned char)*next > SCHAR_MAX ? range_at(next) : NULL;
        if (range) {
            end = stpcpy(end, range->ascii);
            next += strlen(range->first);
        } else {
            *end++ = *next++;
        }
    }
    // FAT and Windows drop these.
    while (end > plain && (end[-1] == '.' || end[-1] == ' '))
        end--;
    *end = '\0';
    return fnmatch(glob, name, FNM_CASEFOLD) == 0 || fnmatch(glob, plain, FNM_CASEFOLD) == 0;
}
