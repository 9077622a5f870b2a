/* Puts frames of its own on the stack, from several call sites. */
#include "native_plugin.h"

#define STEP(name)                                                                                 \
    static int name(const struct step *next)                                                       \
    {                                                                                              \
        return next->run(next + 1) + __LINE__;                                                     \
    }

STEP(first)
STEP(second)
STEP(third)
STEP(fourth)
STEP(fifth)
STEP(sixth)
STEP(seventh)
STEP(eighth)

const struct step plugin_steps[PLUGIN_STEPS] = {{first}, {second}, {third},   {fourth},
                                                {fifth}, {sixth},  {seventh}, {eighth}};
