/* A plugin that only puts itself on the stack. It is built twice, with another NAME each time. */
#ifndef NAME
#define NAME first_caller
#endif

void NAME(void (*callee)(void));
void NAME(void (*callee)(void))
{
    callee();
    __asm__ volatile("");
}

void (*plugin_call)(void (*)(void)) = NAME;
