#ifndef STRESS_CRASH_H
#define STRESS_CRASH_H

/* Dies of SIGSEGV, after a handler has described the registers on stderr. */
_Noreturn void crash_on_purpose(void);

#endif
