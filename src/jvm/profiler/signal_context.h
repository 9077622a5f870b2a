#ifndef MIDP_PROFILER_SIGNAL_CONTEXT_H
#define MIDP_PROFILER_SIGNAL_CONTEXT_H

/* Signal-safe. The context of the thread's own code, also if another signal came with this one. */
const void *midp_interrupted_context(const void *ucontext);

#endif
