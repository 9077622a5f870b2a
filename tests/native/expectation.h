/* What a plugin says of itself as it asks for a sample. It comes with the signal. */
#ifndef TESTS_EXPECTATION_H
#define TESTS_EXPECTATION_H

#include <signal.h>

#define SAMPLE_SIGNAL SIGUSR1

struct expectation {
    const char *function, *inlined; /* the second is "" if there is none */
    int line, inlined_line;
};

#endif
