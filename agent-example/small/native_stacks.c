/* Saves a native stack now, and names it later. docs/native.md quotes the marked part. */
#include <methodid/native.h>
#include <methodid/samples.h>

#include <execinfo.h>
#include <stdio.h>

/* methodid: begin */
static mid_registry *registry;
static mid_native *native;
static mid_samples *table;

static mid_status start(void)
{
    void *unused;
    backtrace(&unused, 1); /* its first call loads libgcc, which is not signal-safe */
    mid_status status = mid_native_share(&registry, &native);
    return status == MID_OK ? mid_samples_create(registry, NULL, &table) : status;
}

/* In a signal handler; or in a malloc hook, with no `ucontext`. */
static void take_sample(const void *ucontext, uint64_t weight)
{
    void *addresses[64];
    mid_id ids[64];
    mid_sample sample = {.size = sizeof sample, .ids = ids, .weight = weight};
    sample.depth = (size_t)backtrace(addresses, 64);
    mid_section section;
    mid_read_begin(registry, mid_samples_agent(table), &section);
    mid_native_capture(native, &section, addresses, sample.depth, ucontext, ids);
    mid_samples_add(table, &sample);
    mid_read_end(&section);
}

static void print_frame(void *out, const mid_native_frame *frame)
{
    fprintf(out, "  %s %s:%u in %s\n", frame->function, frame->file, frame->line,
            frame->location->library);
}

static bool print_stack(void *out, const mid_sampled_stack *stack)
{
    fprintf(out, "%llu\n", (unsigned long long)stack->weight);
    for (size_t i = 0; i < stack->depth; i++) {
        mid_status status = mid_native_symbolize(native, stack->frames[i]->id, print_frame, out);
        if (status != MID_OK)
            fprintf(out, "  (%s)\n", mid_status_text(status));
    }
    return true;
}

/* Now and then. The files of unloaded libraries are let go after it. */
static mid_status print_samples(FILE *out)
{
    mid_native_refresh(native);
    return mid_samples_flush(table, print_stack, out);
}
/* methodid: end */

int main(void)
{
    mid_status status = start();
    if (status == MID_OK) {
        take_sample(NULL, 1);
        status = print_samples(stdout);
    }
    if (status != MID_OK)
        fprintf(stderr, "%s\n", mid_status_text(status));
    mid_samples_destroy(table);
    return status != MID_OK || mid_registry_release(registry, 0) != MID_OK;
}
