/* For running ahead through a library's code that the census may never meet. */
#ifndef TESTS_MADE_UP_JVM_H
#define TESTS_MADE_UP_JVM_H

#include "assemble.h"
#include "jvm/hotspot/cpu.h"

#define STACK_WORDS 256
#define SP_AT 64
#define THREAD_AT 4096
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

extern uintptr_t stack[STACK_WORDS];
extern ucontext_t context;

/* Clears the context. Each word of the stack is then a return address, to a stub at `stub`. */
void make_up_jvm(uintptr_t stub);

/* The sp with which the walk goes on once that stub has jumped to a method; NULL if it is lost. */
uintptr_t *sp_after(struct code code);

#endif
