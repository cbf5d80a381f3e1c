// Steps that put pcsh's own text in place of a file in /etc. They come after `enter`.
#pragma once

#include "exec/steps.h"

// resolv_conf FILE: mounts it as /etc/resolv.conf.
int covers_resolv_conf(struct worker *worker, char **args);

// cover FOLDER NAME TARGET TEXT: mounts that text at TARGET, by way of a passing file in FOLDER.
int covers_with_text(struct worker *worker, char **args);
