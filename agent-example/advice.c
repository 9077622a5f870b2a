#include "advice.h"

#include "base/message.h"
#include "base/nanoseconds.h"

#include <stdlib.h>
#include <string.h>

/* The JVM alone takes a fifth of that. */
#define LONG_START_UP_NS (500 * NS_PER_MS)

void advise_on_file(const struct options *options, const struct file_options *file)
{
    if (file->format == FORMAT_BY_NAME &&
        (has_extension(file->name, ".jfr") || has_extension(file->name, ".svg")))
        say("%s will be collapsed stacks, as text: the other formats are .html, .pb.gz and .pprof",
            file->name);
    if (format_of(file) == FORMAT_PPROF &&
        !(options->lines && options->threads && options->tells_loaders_apart))
        say("%s has lines and labels only if the start had lines, threads and loaders", file->name);
}

void advise_on_start_up(void)
{
    const uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (cpu_ns > LONG_START_UP_NS)
        say("%.1f s of CPU time passed before the sampling could start; if that was the premain of "
            "a -javaagent, name this agent first",
            seconds_of(cpu_ns));
}

bool is_inherited_by_a_tool(JavaVM *vm, const char *text)
{
    static const char *const tools[] = {"sun.tools.jcmd.", "sun.tools.jinfo.",  "sun.tools.jmap.",
                                        "sun.tools.jps.",  "sun.tools.jstack.", "sun.tools.jstat."};
    const char *inherited = getenv("JAVA_TOOL_OPTIONS");
    jvmtiEnv *jvmti;
    if (!inherited || !strstr(inherited, text && *text ? text : "methodid") ||
        (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return false;
    char *command = NULL;
    (*jvmti)->GetSystemProperty(jvmti, "sun.java.command", &command);
    bool is_tool = false;
    if (command) {
        command[strcspn(command, " ")] = '\0';
        for (size_t i = 0; i < sizeof tools / sizeof *tools; i++)
            is_tool |= strstr(command, tools[i]) != NULL;
    }
    if (is_tool)
        say("not profiling %s, which has the agent from JAVA_TOOL_OPTIONS", command);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)command);
    (*jvmti)->DisposeEnvironment(jvmti);
    return is_tool;
}
