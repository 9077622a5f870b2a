#include <methodid/methodid.h>

const char *mid_status_text(mid_status status)
{
    switch (status) {
    case MID_OK:
        return "success";
    case MID_E_ARGUMENT:
        return "bad argument";
    case MID_E_LIMIT:
        return "past a limit";
    case MID_E_NO_MEMORY:
        return "out of memory or address space";
    case MID_E_INVALID:
        return "not a value that this registry issued";
    case MID_E_UNLOADED:
        return "already unloaded";
    case MID_E_STALE:
        return "the ID is stale: its block was reclaimed";
    case MID_E_DETACHED:
        return "the agent is not attached";
    case MID_E_BUSY:
        return "open read sections, or a claim on the registry, are in the way";
    case MID_E_PENDING:
        return "not finished yet";
    case MID_E_TIMEOUT:
        return "the time limit passed";
    case MID_E_IN_CALLBACK:
        return "not allowed in this callback";
    case MID_E_TRUNCATED:
        return "the buffer is too small";
    case MID_E_FORKED:
        return "the registry belongs to the parent process";
    case MID_E_UNSUPPORTED:
        return "not supported here";
    case MID_E_SYSTEM:
        return "a system call failed";
    case MID_E_RUNTIME:
        return "the JVM refused a call";
    }
    return "unknown status";
}
