/*
 * Usage: host WAY [late], or host damage ROUNDS; in a directory of plugins.
 *
 * Samples plugins as they come and go, and names the samples only at the end. With `late` it
 * ignores constructors, so it first sees a plugin after dlopen() has returned, as a timer would.
 * For each sample it prints what the plugin expected, and what its frame and the next were called.
 */
#include "expectation.h"
#include "reloading.h"

#include <methodid/native.h>
#include <methodid/samples.h>

#include <execinfo.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOBODY 65534

/* The handler, the return from it, and syscall() come before the plugin's frame. */
#define PLUGINS_FRAME 3

struct label {
    char function[16], inlined[16];
    int line, inlined_line;
};

static mid_registry *registry;
static mid_native *native;
static mid_samples *samples;
static bool is_late, is_sampling = true;

static void check(mid_status status)
{
    if (status != MID_OK)
        give_up(mid_status_text(status));
}

static void on_signal(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal;
    const struct expectation *expected = info->si_value.sival_ptr;
    if (!is_sampling || (is_late && strncmp(expected->function, "start", strlen("start")) == 0))
        return;
    struct label label = {.line = expected->line, .inlined_line = expected->inlined_line};
    strncpy(label.function, expected->function, sizeof label.function - 1);
    strncpy(label.inlined, expected->inlined, sizeof label.inlined - 1);

    void *addresses[64];
    mid_id ids[64];
    const int depth = backtrace(addresses, 64);
    int first = 0;
    while (first < depth && addresses[first] != __builtin_return_address(0))
        first++;
    first += PLUGINS_FRAME - 1;
    mid_section section;
    check(mid_read_begin(registry, mid_samples_agent(samples), &section));
    check(mid_native_capture(native, &section, addresses, (size_t)depth, ucontext, ids));
    check(first + 2 <= depth ? MID_OK : MID_E_TRUNCATED);
    check(mid_samples_add(samples, &(mid_sample){.size = sizeof(mid_sample),
                                                 .ids = ids + first,
                                                 .depth = 2,
                                                 .label = &label,
                                                 .label_size = sizeof label}));
    mid_read_end(&section);
}

static void print_text(const char *text)
{
    for (; *text; text++)
        putchar(*text < ' ' || *text > '~' || *text == '|' ? '?' : *text);
    putchar('|');
}

static void print_frame(void *context, const mid_native_frame *frame)
{
    (void)context;
    const mid_native_location *location = frame->location;
    putchar('\t');
    print_text(frame->function);
    print_text(frame->file);
    print_text(location->library);
    printf("%u|%d|%d|%llu|", frame->line, frame->is_inlined, location->state == MID_UNLOADED,
           (unsigned long long)location->offset);
    for (size_t i = 0; i < location->build_id_size; i++)
        printf("%02x", location->build_id[i]);
}

static bool print_sample(void *context, const mid_sampled_stack *stack)
{
    const struct label *label = stack->label;
    check(stack->loss);
    printf("%llu|%s|%d|%s|%d", (unsigned long long)stack->count, label->function, label->line,
           label->inlined, label->inlined_line);
    for (size_t i = 0; i < stack->depth; i++)
        check(mid_native_symbolize(native, stack->frames[i]->id, print_frame, context));
    putchar('\n');
    return true;
}

static void print_samples(void)
{
    check(mid_native_refresh(native));
    check(mid_samples_flush(samples, print_sample, NULL));
}

/* Root could open any mapping's file. A change of user closes /proc/self until the next exec. */
static void become_an_ordinary_user(void)
{
    if (geteuid() == 0 && (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0 ||
                           prctl(PR_SET_DUMPABLE, 1) != 0))
        give_up("leaving root");
}

int main(int argc, char **argv)
{
    become_an_ordinary_user();
    void *first_call_loads_libgcc;
    backtrace(&first_call_loads_libgcc, 1);
    /* A small one, since qemu is slow to reserve address space. */
    const mid_registry_options options = {sizeof options, MID_RECLAIM, .max_blocks = 1 << 14};
    check(mid_registry_create(&options, &registry));
    check(mid_native_connect(registry, &native));
    check(mid_samples_create(registry, NULL, &samples));
    sigaction(SAMPLE_SIGNAL, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
              NULL);

    is_late = argc > 2 && strcmp(argv[2], "late") == 0;
    if (argc > 2 && strcmp(argv[1], "damage") == 0) {
        for (unsigned seed = (unsigned)strtoul(argv[2], NULL, 10); seed > 0; seed--) {
            check(mid_registry_reserve(registry, 1, 0)); /* refills it, however busy the machine */
            load_and_damage(seed);
            print_samples();
        }
    } else if (argc < 2 || !reload_plugins(argv[1])) {
        give_up("no such way");
    }
    print_samples();
    is_sampling = false;
    check(mid_samples_destroy(samples));
    check(mid_native_disconnect(native));
    check(mid_registry_destroy(registry));
    return 0;
}
