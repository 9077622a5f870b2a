#include "calls.h"

_Thread_local volatile sig_atomic_t library_depth;
