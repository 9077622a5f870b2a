#ifndef MIDP_SWITCH_STACK_H
#define MIDP_SWITCH_STACK_H

/* Signal-safe. Calls `run` on the stack that ends at `top`, which is aligned to 16 bytes. */
__attribute__((visibility("hidden"))) void midp_call_on_stack(void *argument, void (*run)(void *),
                                                              void *top);

#endif
