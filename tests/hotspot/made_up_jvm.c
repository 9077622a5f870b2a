#include "made_up_jvm.h"

#include "jvm/hotspot/top_frame.h"
#include "jvm/hotspot/unwind.h"
#include "support.h"

#include <dlfcn.h>

_Alignas(FRAME_ALIGNMENT) uintptr_t stack[STACK_WORDS];
ucontext_t context;
static uintptr_t the_stub, callers_sp;

bool midp_unwind(struct walk *walk, struct frame frame, bool called_java)
{
    (void)walk, (void)called_java;
    callers_sp = frame.sp;
    return true;
}

bool midp_unwind_anchor(struct walk *walk, uintptr_t anchor)
{
    (void)walk, (void)anchor;
    return false;
}

bool midp_unwind_thawing(struct walk *walk, uintptr_t sp)
{
    (void)walk, (void)sp;
    return false;
}

WRAP(struct blob, midp_find_blob, const struct layout *layout, uintptr_t pc)
{
    (void)layout;
    return pc == the_stub ? (struct blob){pc, BLOB_DISPATCHER} : (struct blob){0, BLOB_NONE};
}

void make_up_jvm(uintptr_t stub)
{
    the_stub = stub;
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = stub;
    context = (ucontext_t){0};
    interrupted_registers(&context)[REGISTER_COUNT - 1] = (uintptr_t)&stack[SP_AT];
}

uintptr_t *sp_after(struct code code)
{
    struct jvm jvm = {.libraries = 0};
    assert_int_equal(dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &jvm.libraries), 0);
    struct walk walk = {.jvm = &jvm,
                        .layout = &jvm.layout,
                        .thread = THREAD_AT,
                        .stack = {(uintptr_t)stack, sizeof stack}};
    *interrupted_pc(&context) = code.start;
    __asm__ volatile("" : : : "memory"); /* the compiler does not know what a peek reads */
    return midp_walk_from_registers(&walk, &context) ? (uintptr_t *)callers_sp : NULL;
}
