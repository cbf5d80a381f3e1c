#include "parts.h"

#include "exec/basic_steps.h"

#include <stddef.h>

const struct step *const step_tables[] = {basic_steps, NULL};

void parts_run_helper(int argc, char **argv) {
}
