/* Giving the table's stacks printable frames, and a mark for whatever is missing. */
#include "jvm/profiler/profiler.h"
#include "jvm/profiler/shape.h"

#include <classfile_constants.h>
#include <stdlib.h>
#include <string.h>

/* A byte of the JVM's can become a character of three. */
#define PRINTABLE_BYTES(text) (3 * strlen(text) + 1)

#define INEXACT_MARK_START "[somewhere_in "

/* Beside max_depth methods, a stack has up to a stub and a mark. */
#define EXTRA_FRAMES 2

static const char *const mark_names[OUTCOMES] = {
    [MID_JVM_TRUNCATED] = "[truncated]",
    [MID_JVM_CALLERS_IN_HEAP] = "[callers_in_heap]",
    [MID_JVM_NOT_JAVA_THREAD] = "[not_Java_thread]",
    [MID_JVM_NO_JAVA_FRAME] = "[no_Java_frame]",
    [MID_JVM_GC_ACTIVE] = "[gc_active]",
    [MID_JVM_DEOPTIMIZING] = "[deoptimizing]",
    [MID_JVM_NOT_WALKABLE] = "[not_walkable]",
    [MID_JVM_STARTING] = "[starting]",
    [MID_JVM_BACKED_OFF] = "[backed_off]",
    [MID_JVM_BUSY] = "[busy]",
    [MID_JVM_NO_MEMORY] = "[no_memory]",
};

/* As in the table: what a visitor reads for a label that was lost. */
static uint64_t lost_label[MID_MAX_LABEL_BYTES / sizeof(uint64_t) + 1];

struct printed_frame {
    mid_jvm_frame frame;
    mid_jvm_frame *inexact_mark; /* names this frame; NULL until a stack needs it */
    struct printed_frame *next;
    char texts[];
};

struct flush {
    mid_jvm *jvm;
    mid_jvm_visitor *visit;
    void *context;
    enum reading reading;
    bool lacks_memory;
    struct printed_frame *printed; /* all so far */
    mid_loader last_loader;        /* most frames have the loader of the one before */
    uint64_t last_serial;
    mid_jvm_frame marks[OUTCOMES];
    mid_jvm_frame **frames; /* of one stack */
};

static uint64_t serial_of(struct flush *flush, mid_loader loader)
{
    if (loader != flush->last_loader) {
        mid_loader_info info = {.serial = 0};
        mid_loader_get_info(flush->jvm->registry, loader, &info, sizeof info);
        flush->last_loader = loader;
        flush->last_serial = info.serial;
    }
    return flush->last_serial;
}

/* Freed at the end of the flush. */
static struct printed_frame *allocate_frame(struct flush *flush, size_t text_bytes)
{
    struct printed_frame *printed = malloc(sizeof *printed + text_bytes);
    flush->lacks_memory |= !printed;
    if (printed) {
        printed->inexact_mark = NULL;
        printed->next = flush->printed;
        flush->printed = printed;
    }
    return printed;
}

static mid_frame_kind kind_of(const mid_jvm *jvm, const mid_sampled_frame *sampled)
{
    if (walks_with_kinds(jvm))
        return (mid_frame_kind)sampled->kind;
    return jvm->flags & MID_JVM_KINDS && sampled->method->modifiers & JVM_ACC_NATIVE
               ? MID_FRAME_NATIVE
               : MID_FRAME_UNKNOWN;
}

static struct printed_frame *print_frame(struct flush *flush, const mid_sampled_frame *sampled)
{
    const mid_method_info *method = sampled->method;
    const uint32_t flags = flush->jvm->name_flags;
    const size_t room = sizeof "[unknown]" + PRINTABLE_BYTES(method->class_name) +
                        PRINTABLE_BYTES(method->name) + PRINTABLE_BYTES(method->source_file) +
                        PRINTABLE_BYTES(method->loader_name) +
                        (flags & MID_JVMTI_NAME_SIGNATURE ? PRINTABLE_BYTES(method->signature) : 0);
    struct printed_frame *printed = allocate_frame(flush, room);
    if (!printed)
        return NULL;
    char *name = printed->texts, *end = name + room;
    mid_jvmti_frame_name(method, flags, name, room);
    char *source_file = name + strlen(name) + 1;
    mid_jvmti_text(method->source_file, source_file, (size_t)(end - source_file));
    char *loader = source_file + strlen(source_file) + 1;
    mid_jvmti_text(method->loader_name, loader, (size_t)(end - loader));
    printed->frame = (mid_jvm_frame){.name = name,
                                     .source_file = source_file,
                                     .loader = loader,
                                     .loader_serial = serial_of(flush, method->loader),
                                     .line = sampled->line,
                                     .location = sampled->location,
                                     .method = method,
                                     .kind = kind_of(flush->jvm, sampled)};
    return printed;
}

static mid_jvm_frame *inexact_mark_of(struct flush *flush, struct printed_frame *method)
{
    if (method->inexact_mark)
        return method->inexact_mark;
    struct printed_frame *mark =
        allocate_frame(flush, sizeof INEXACT_MARK_START "]" + strlen(method->frame.name));
    if (!mark)
        return NULL;
    stpcpy(stpcpy(stpcpy(mark->texts, INEXACT_MARK_START), method->frame.name), "]");
    /* It keeps the method, since a visitor may take only the root to be without one. */
    mark->frame = method->frame;
    mark->frame.name = mark->texts;
    mark->frame.line = 0;
    mark->frame.location = -1;
    mark->frame.note = 0;
    mark->frame.kind = MID_FRAME_MAYBE_INLINED;
    return method->inexact_mark = &mark->frame;
}

/* The stack's frames are in place, but for the mark of its outcome. */
static bool offer(struct flush *flush, mid_jvm_stack *stack)
{
    stack->size = sizeof *stack;
    stack->frames = flush->frames;
    if (mark_names[stack->outcome]) {
        flush->frames[stack->depth++] = &flush->marks[stack->outcome];
        stack->carrier_depth += stack->carrier_depth > 0;
    }
    const bool is_taken = flush->visit(flush->context, stack);
    if (is_taken && flush->reading == READING_TAKES && !stack->is_kept)
        count_up(&flush->jvm->waiting_weight, -stack->weight);
    return is_taken;
}

static struct shape shape_of(const mid_sampled_stack *sampled)
{
    if (sampled->loss == MID_OK)
        return shape_unpack(sampled->kind);
    return (struct shape){.outcome =
                              sampled->loss == MID_E_BUSY ? MID_JVM_BUSY : MID_JVM_NO_MEMORY};
}

static bool offer_sampled(void *context, const mid_sampled_stack *sampled)
{
    struct flush *flush = context;
    const struct shape shape = shape_of(sampled);
    bool needs_mark = shape.is_leaf_inexact;
    size_t depth = 0;
    for (size_t i = 0; i < sampled->depth; i++) {
        mid_sampled_frame *frame = sampled->frames[i];
        if (!frame->note && !(frame->note = (uintptr_t)print_frame(flush, frame)))
            return false;
        struct printed_frame *printed = (struct printed_frame *)frame->note;
        if (needs_mark && printed->frame.kind != MID_FRAME_STUB) {
            if (!(flush->frames[depth++] = inexact_mark_of(flush, printed)))
                return false;
            needs_mark = false;
        }
        flush->frames[depth++] = &printed->frame;
    }
    return offer(flush, &(mid_jvm_stack){.depth = depth,
                                         .label = sampled->label,
                                         .label_size = sampled->label_size,
                                         .weight = sampled->weight,
                                         .count = sampled->count,
                                         .outcome = shape.outcome,
                                         .is_kept = sampled->is_kept,
                                         .carrier_depth = shape.carrier_count});
}

static mid_status offer_unlabelled(struct flush *flush)
{
    for (mid_jvm_outcome cause = FIRST_UNLABELLED; cause < OUTCOMES; cause++) {
        struct tally *tally = &flush->jvm->unlabelled[cause - FIRST_UNLABELLED];
        const struct amount amount = tally_read(tally, flush->reading);
        mid_jvm_stack stack = {
            .label = lost_label, .weight = amount.weight, .count = amount.count, .outcome = cause};
        if (!is_nothing(amount) && !offer(flush, &stack))
            return MID_E_PENDING;
        tally_note_given(tally, flush->reading, amount);
    }
    return MID_OK;
}

static mid_status offer_all(struct flush *flush)
{
    mid_jvm *jvm = flush->jvm;
    for (size_t i = 0; i < OUTCOMES; i++)
        flush->marks[i] =
            (mid_jvm_frame){.name = mark_names[i], .source_file = "", .loader = "", .location = -1};
    const mid_status state = state_of(jvm);
    mid_status status = offer_unlabelled(flush);
    if (status != MID_OK || state == MID_E_PENDING)
        return status;
    if (state != MID_OK)
        return state;
    const uint64_t peek_flags = flush->reading == READING_PEEKS_AT_NEW ? MID_PEEK_NEW : 0;
    status = flush->reading == READING_TAKES
                 ? mid_samples_flush(jvm->samples, offer_sampled, flush)
                 : mid_samples_peek(jvm->samples, peek_flags, offer_sampled, flush);
    return flush->lacks_memory ? MID_E_NO_MEMORY : status;
}

static mid_status visit_in_turn(struct flush *flush)
{
    mid_status status = turn_take(&flush->jvm->turn);
    if (status != MID_OK)
        return status;
    flush->frames =
        malloc(((size_t)flush->jvm->max_depth + EXTRA_FRAMES) * sizeof(mid_jvm_frame *));
    status = flush->frames ? offer_all(flush) : MID_E_NO_MEMORY;
    turn_end(&flush->jvm->turn);
    free((void *)flush->frames);
    for (struct printed_frame *printed = flush->printed, *next; printed; printed = next) {
        next = printed->next;
        free(printed);
    }
    return status;
}

static mid_status visit_all(mid_jvm *jvm, mid_jvm_visitor *visit, void *context,
                            enum reading reading)
{
    if (!jvm || !visit)
        return MID_E_ARGUMENT;
    DEFER_CANCELLATION;
    if (!users_enter(&jvm->users))
        return MID_E_DETACHED;
    const mid_status status = visit_in_turn(
        &(struct flush){.jvm = jvm, .visit = visit, .context = context, .reading = reading});
    users_leave(&jvm->users);
    return status;
}

mid_status mid_jvm_flush(mid_jvm *jvm, mid_jvm_visitor *visit, void *context)
{
    return visit_all(jvm, visit, context, READING_TAKES);
}

mid_status mid_jvm_peek(mid_jvm *jvm, uint64_t flags, mid_jvm_visitor *visit, void *context)
{
    if (flags & ~(uint64_t)MID_PEEK_NEW)
        return MID_E_ARGUMENT;
    return visit_all(jvm, visit, context, flags ? READING_PEEKS_AT_NEW : READING_PEEKS);
}
