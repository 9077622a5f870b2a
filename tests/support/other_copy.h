#ifndef TESTS_OTHER_COPY_H
#define TESTS_OTHER_COPY_H

void *function_of_other_copy(const char *name);

#define OF_OTHER_COPY(name) ((__typeof__(&(name)))function_of_other_copy(#name))

#endif
