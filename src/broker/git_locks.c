#include "broker/git_locks.h"

#include "linux/descriptors.h"
#include "match/rules.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { REMEMBERED = 16 };

static const char SUFFIX[] = ".lock";

static struct rules configs;

// Kept open, so that no later file gets their numbers.
static int own[REMEMBERED];
static size_t made;

bool git_locks_find_config(const char *path, char config[static PATH_MAX]) {
    const char *suffix = strrchr(path, '.');
    if (!suffix || strcasecmp(suffix, SUFFIX) != 0)
        return false;
    snprintf(config, PATH_MAX, "%.*s", (int)(suffix - path), path);
    return rules_judge(&configs, config, RULES_FILE).word != 0;
}

void git_locks_note_new(const char *path, int file) {
    char config[PATH_MAX];
    if (!git_locks_find_config(path, config))
        return;
    int *place = &own[made % REMEMBERED];
    if (made++ >= REMEMBERED)
        close(*place);
    *place = open(descriptor_name(file).text, O_PATH | O_CLOEXEC);
}

bool git_locks_is_own(const struct stat *info) {
    struct stat kept;
    for (size_t i = 0; i < made && i < REMEMBERED; i++)
        if (fstat(own[i], &kept) == 0 && kept.st_dev == info->st_dev && kept.st_ino == info->st_ino)
            return true;
    return false;
}

// git_configs [WORD]...: says which files git locks so (see match/rules.h).
static int step_git_configs(struct worker *worker, char **args) {
    return rules_load(&configs, (const char *const *)args);
}

const struct step git_lock_steps[] = {
    {"git_configs", 0, step_git_configs},
    {0},
};
