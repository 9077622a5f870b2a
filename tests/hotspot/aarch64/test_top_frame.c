#include "made_up_jvm.h"
#include "support.h"

#include <signal.h>
#include <sys/syscall.h>

#define LOST (-1)

static uintptr_t *prepare(void)
{
    /* The stub starts after a call, as a return address does. */
    const uintptr_t stub = ASSEMBLE("blr x8; ldr x8, [x12, 8]; br x8").start + sizeof(uint32_t);
    make_up_jvm(stub);
    uintptr_t *registers = interrupted_registers(&context);
    registers[LR] = stub;
    registers[FP] = (uintptr_t)&stack[SP_AT + 10];

    return registers;
}

/* How many words the code takes off the stack; or LOST. */
static intptr_t words_popped(struct code code)
{
    const uintptr_t *sp = sp_after(code);
    return sp ? sp - &stack[SP_AT] : LOST;
}

#define assert_pops(text, words) assert_int_equal(words_popped(ASSEMBLE(text)), words)

TEST(the_stack_pointer_is_followed_to_the_return)
{
    prepare();
    assert_pops("ret", 0);
    assert_pops("ldp x29, x30, [sp], 48; ret", 6);
    assert_pops("add sp, sp, 1, lsl 12; sub sp, sp, 4064; ret", 4);
    assert_pops("mov sp, x29; ldp x29, x30, [sp], 16; ret", 12);
    assert_pops("mov x8, 1; movk x8, 16; add sp, sp, x8, lsl 2; ret", 8);
    assert_pops(
        "mov x9, sp; and sp, x9, -64; str x9, [sp, -16]!; mov x9, 0; ldr x9, [sp]; mov sp, x9; ret",
        0);
    assert_pops("ldp q0, q1, [sp], 32; ldr d0, [sp], 16; ld1 {v0.1d-v3.1d}, [sp], 32; ret", 10);
    assert_pops("mov x8, -32; add sp, sp, 64; st1 {v0.1d-v3.1d}, [sp], x8; ret", 4);
}

TEST(room_of_an_unknown_size_keeps_what_is_pushed_into_it)
{
    prepare();
    assert_pops("ldr x0, [x0]; sub sp, sp, x0; str x29, [sp, -16]!; mov x29, 0; ldr x29, [sp], 16;"
                "mov sp, x29; ret",
                10);
    assert_pops("ldr x0, [x0]; mov x1, sp; sub x1, x1, x0; mov sp, x1; mov x30, x0; ret", LOST);
}

TEST(room_for_scalable_vectors_has_the_threads_length)
{
    prepare();
    assert_pops(".arch armv8-a+sve\naddvl sp, sp, 1; ldr x30, [sp]; ret", LOST);
    const struct _aarch64_ctx first = {FPSIMD_MAGIC, sizeof(struct fpsimd_context)};
    const struct sve_context second = {.head = {SVE_MAGIC, sizeof second}, .vl = 32};
    memcpy(context.uc_mcontext.__reserved, &first, sizeof first);
    memcpy((char *)context.uc_mcontext.__reserved + first.size, &second, sizeof second);
    assert_pops("addvl sp, sp, 3; addpl sp, sp, -4; ret", 10);
    assert_pops("cntb x12, all, mul 5; decw x12, all, mul 2; sub sp, sp, x12; rdvl x0, 6; add sp, "
                "sp, x0; ret",
                6);
}

TEST(a_register_that_is_overwritten_is_not_trusted)
{
    prepare();
    assert_pops("fmov x30, d0; ret", LOST);
    assert_pops("fmov d30, x0; ret", 0);
    assert_pops("bl 9f; ret", LOST);
    assert_pops("mov x19, x30; bl 9f; ret x19", 0);
    assert_pops("mov x18, x30; bl 9f; ret x18", LOST);
}

TEST(nothing_below_the_stack_pointer_has_outlived_the_signal)
{
    prepare();
    assert_pops("ldur x30, [sp, -8]; ret", LOST);
}

TEST(what_is_stored_through_another_pointer_is_not_read_from_an_older_word)
{
    prepare()[20] = (uintptr_t)&stack[SP_AT + 8];
    assert_pops("str xzr, [x20, -8]!; ldr x30, [x20], 8; ret", LOST);
}

TEST(a_signed_return_address_leads_to_its_code)
{
    prepare();
    register uintptr_t lr __asm__("x30") = stack[0];
    __asm__("hint 24" : "+r"(lr)); /* paciaz */
    stack[SP_AT + 1] = lr;
    assert_pops("ldp x29, x30, [sp], 16; hint 28; ret", 2);     /* autiaz */
    assert_pops("ldp x29, x30, [sp], 16; .inst 0xD65F0BFF", 2); /* retaa */
}

TEST(loops_are_left_and_dead_ends_given_up)
{
    prepare();
    assert_pops(
        "1: subs w1, w1, 1; b.eq 2f\n.rept 20\nb.cs 3f; 3:\n.endr\n b 1b; 2: add sp, sp, 16; ret",
        2);
    assert_pops("b.cs 1f; add sp, sp, 16; brk 0; 1: ret", 0);
    assert_pops("tbz w0, 3, 1f; ldr x1, [x1, x0, lsl 3]; br x1; 1: add sp, sp, 16; ret", 2);
    assert_pops("1: b 1b", LOST);
}

TEST(a_comparison_of_known_words_picks_the_way)
{
    uintptr_t *registers = prepare();
    assert_pops("cbz x19, 1f; add sp, sp, 16; 1: ret", 0);
    assert_pops("cmp x19, x20; b.eq 1f; add sp, sp, 16; 1: ret", 0);
    registers[19] = 1;
    assert_pops("cbz x19, 1f; add sp, sp, 16; 1: ret", 2);
    assert_pops("b.ne 1f; add sp, sp, 16; 1: ret", 0);
}

TEST(any_number_of_barriers_may_save_the_registers)
{
    prepare();
    assert_pops(
        ".rept 40\nstp x29, x30, [sp, -16]!; mov x29, sp\n.rept 9\nstp x0, x1, [sp, -16]!\n.endr\n"
        "bl 9f; mov sp, x29; ldp x29, x30, [sp], 16\n.endr\nret",
        0);
}

TEST(an_unrolled_loop_is_entered_at_its_end_whatever_the_count)
{
    prepare()[2] = 1000;
    assert_pops(
        "adr x9, 1f; sub x9, x9, w2, uxtw 2; mov w2, 31; br x9; brk 0; 1: add sp, sp, 16; ret", 2);
}

TEST(a_jump_after_setting_lr_is_a_call)
{
    prepare();
    assert_pops("adr x30, 1f; b 9f; brk 0; 1: ldp x29, x30, [sp], 16; ret", 2);
    assert_pops(
        "adr x30, 1f; adrp x8, 9f; add x8, x8, :lo12:9f; br x8; 1: ldp x29, x30, [sp], 16; ret", 2);
}

static __attribute__((used)) volatile uintptr_t entry_of_table;

TEST(a_trampoline_and_a_librarys_table_have_their_targets)
{
    prepare();
    assert_pops("ldr x8, 1f; br x8; 1: .quad 0", LOST);
    entry_of_table = ASSEMBLE("add sp, sp, 32; ret").start;
    assert_pops("adrp x16, entry_of_table; ldr x17, [x16, :lo12:entry_of_table]; br x17", 4);
    assert_pops("ldr x8, entry_of_table; br x8", 4);
}

TEST(the_function_after_a_call_that_never_returns_is_not_taken_for_its_rest)
{
    prepare();
    assert_pops("b.cs 1f; bl 9f; stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16; ret; 1: add sp, "
                "sp, 32; ret",
                4);
    stack[SP_AT + 1] = ASSEMBLE("nop; ret").start + sizeof(uint32_t);
    assert_pops("b.cs 1f; bl 9f; ldp x29, x30, [sp], 16; ret; 1: add sp, sp, 32; ret", 4);
}

#define assert_pops_by_table(text, words)                                                          \
    assert_int_equal(words_popped(ASSEMBLE_FUNCTION(text)), words)
#define SWITCH "7: ldrb w0, [x1, w0, uxtw]; adr x1, 7b; add x0, x1, w0, sxtb 2; br x0"

TEST(a_function_that_no_path_leaves_is_left_by_its_table)
{
    uintptr_t *registers = prepare();
    assert_pops(SWITCH, LOST);
    assert_pops_by_table(SWITCH, 0);
    registers[LR] = 0;
    assert_pops_by_table(
        ".cfi_negate_ra_state; .cfi_def_cfa_offset 96; .cfi_offset x29, -96; .cfi_offset x30, -88;"
        ".cfi_offset 72, -16; nop; .cfi_restore 72;" SWITCH,
        12);
    /* gcc saves lr at the bottom of a frame, however large that is. */
    assert_pops_by_table(".cfi_def_cfa_offset 16; .cfi_offset x30, -65544;" SWITCH, LOST);
}

TEST(another_signals_handler_leads_back_to_what_it_interrupted)
{
    uintptr_t *registers = prepare();
    mcontext_t *saved = (mcontext_t *)((char *)&stack[SP_AT] + sizeof(siginfo_t) +
                                       offsetof(ucontext_t, uc_mcontext));
    uintptr_t *words = (uintptr_t *)saved + 1; /* after the address of the fault */
    words[SP] = (uintptr_t)&stack[SP_AT + 150];
    words[REGISTER_COUNT] = ASSEMBLE("ret").start;
    registers[LR] = ASSEMBLE("mov x8, " TEXT(SYS_rt_sigreturn) "; svc 0").start;
    assert_pops("ret", 150);
}

RUN_TESTS(cmocka_unit_test(the_stack_pointer_is_followed_to_the_return),
          cmocka_unit_test(room_of_an_unknown_size_keeps_what_is_pushed_into_it),
          cmocka_unit_test(room_for_scalable_vectors_has_the_threads_length),
          cmocka_unit_test(a_register_that_is_overwritten_is_not_trusted),
          cmocka_unit_test(nothing_below_the_stack_pointer_has_outlived_the_signal),
          cmocka_unit_test(what_is_stored_through_another_pointer_is_not_read_from_an_older_word),
          cmocka_unit_test(a_signed_return_address_leads_to_its_code),
          cmocka_unit_test(loops_are_left_and_dead_ends_given_up),
          cmocka_unit_test(a_comparison_of_known_words_picks_the_way),
          cmocka_unit_test(any_number_of_barriers_may_save_the_registers),
          cmocka_unit_test(an_unrolled_loop_is_entered_at_its_end_whatever_the_count),
          cmocka_unit_test(a_jump_after_setting_lr_is_a_call),
          cmocka_unit_test(a_trampoline_and_a_librarys_table_have_their_targets),
          cmocka_unit_test(the_function_after_a_call_that_never_returns_is_not_taken_for_its_rest),
          cmocka_unit_test(a_function_that_no_path_leaves_is_left_by_its_table),
          cmocka_unit_test(another_signals_handler_leads_back_to_what_it_interrupted))
