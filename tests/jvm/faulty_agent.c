/* An agent for the scorer to catch. Options: crash, hang, or a profile to pass off as its own. */
#include <jvmti.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char *fault;

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)vm, (void)reserved;
    fault = strdup(options);
    return fault ? JNI_OK : JNI_ERR;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm)
{
    (void)vm;
    if (strcmp(fault, "crash") == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        raise(SIGSEGV);
    }
    while (strcmp(fault, "hang") == 0)
        pause();
    if (symlink(fault, "out.collapsed") != 0)
        abort();
}
