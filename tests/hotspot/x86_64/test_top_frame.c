#include "made_up_jvm.h"
#include "support.h"

#include <sys/syscall.h>

#define LOST 0

static greg_t *prepare(void)
{
    make_up_jvm(ASSEMBLE("jmp *8(%%rbx)").start);
    return context.uc_mcontext.gregs;
}

/* How many words the code takes off the stack, with its return address; or LOST. */
static intptr_t words_popped(struct code code)
{
    /* The stub's jump is a call, whose return address is the next word. */
    const uintptr_t *sp = sp_after(code);
    return sp ? sp - &stack[SP_AT] - 1 : LOST;
}

#define assert_pops(text, words) assert_int_equal(words_popped(ASSEMBLE(text)), words)

TEST(the_stack_pointer_is_followed_to_the_return)
{
    prepare()[REG_RBP] = (greg_t)&stack[SP_AT + 10];
    assert_pops("add $16, %%rsp; pop %%rbx; ret", 4);
    assert_pops("lea 40(%%rsp), %%rsp; ret", 6);
    assert_pops("push %%rax; pushfq; sub $999, %%rsp; add $999, %%rsp; popfq; pop %%rax; ret", 1);
    assert_pops("leave; ret", 12);
    assert_pops(
        "mov %%rsp, %%r9; and $-64, %%rsp; push %%r9; xor %%r9d, %%r9d; mov (%%rsp), %%rsp; ret",
        1);
}

TEST(room_of_an_unknown_size_keeps_what_is_pushed_into_it)
{
    prepare()[REG_RBP] = (greg_t)&stack[SP_AT + 10];
    assert_pops(
        "mov (%%rdi), %%rax; sub %%rax, %%rsp; push %%rbp; xor %%ebp, %%ebp; pop %%rbp; leave; ret",
        12);
    assert_pops("mov (%%rdi), %%rax; sub %%rax, %%rsp; ret", LOST);
}

TEST(a_register_that_is_overwritten_is_not_trusted)
{
    prepare()[REG_RBP] = (greg_t)&stack[SP_AT + 10];
    assert_pops("movq %%xmm0, %%rbp; leave; ret", LOST);
    assert_pops("lea 8(%%rsp), %%rcx; call 9f; mov %%rcx, %%rsp; ret", LOST);
    assert_pops("lea 8(%%rsp), %%r12; call 9f; mov %%r12, %%rsp; ret", 2);
}

TEST(loops_are_left_and_dead_ends_given_up)
{
    prepare();
    assert_pops("1: dec %%ecx; jz 2f\n.rept 20\njc 3f; 3:\n.endr\n jmp 1b; 2: pop %%rax; ret", 2);
    assert_pops("jc 1f; pop %%rax; ud2; 1: ret", 1);
    assert_pops("ja 1f; jmp *(%%rdx,%%rax,8); 1: pop %%rax; ret", 2);
    assert_pops("1: jmp 1b", LOST);
}

TEST(a_comparison_of_known_words_picks_the_way)
{
    greg_t *registers = prepare();
    assert_pops("test %%rbx, %%rbx; jz 1f; pop %%rax; 1: ret", 1);
    registers[REG_RBX] = 1;
    assert_pops("test %%rbx, %%rbx; jz 1f; pop %%rax; 1: ret", 2);
    assert_pops("jnz 1f; pop %%rax; 1: ret", 1);
}

TEST(the_function_after_a_call_that_never_returns_is_not_taken_for_its_rest)
{
    prepare();
    assert_pops("jc 1f; call 9f; push %%rbp; pop %%rbp; ret; 1: add $24, %%rsp; ret", 4);
    assert_pops("jc 1f; call 9f; nop; pop %%rbp; ret; 1: add $24, %%rsp; ret", 4);
}

#define assert_pops_by_table(text, words)                                                          \
    assert_int_equal(words_popped(ASSEMBLE_FUNCTION(text)), words)

TEST(a_function_that_no_path_leaves_is_left_by_its_table)
{
    prepare()[REG_RBP] = (greg_t)&stack[SP_AT + 10];
    assert_pops("jmp *16(%%rax)", LOST);
    assert_pops_by_table("7: jmp *16(%%rax)", 1);
    assert_pops_by_table(
        "push %%rbx; .cfi_def_cfa_offset 16; 7: pop %%rbx; .cfi_def_cfa_offset 8; jmp *16(%%rax)",
        2);
    assert_pops_by_table(
        ".cfi_def_cfa %%rbp, 16; .cfi_offset %%rbp, -16; .skip 70000, 0x90; .cfi_remember_state;"
        ".cfi_def_cfa %%rsp, 8; .cfi_restore %%rbp; .skip 300, 0xC3; .cfi_restore_state;"
        "7: jmp *(%%rdx,%%rax,8)",
        12);
    /* An expression for the caller's sp. */
    assert_pops_by_table(".cfi_escape 0x0F, 2, 0x77, 8; 7: jmp *16(%%rax)", LOST);
}

TEST(a_store_that_finds_no_room_hides_the_old_word)
{
    prepare();
    assert_pops(".rept 70\nmov %%rax, -8(%%rsp)\n.endr\n ret", 1);
    assert_pops(".rept 70\nmov %%rax, -8(%%rsp)\n.endr\n mov %%rax, (%%rsp); ret", LOST);
    context.uc_mcontext.gregs[REG_R15] = THREAD_AT;
    assert_pops(".rept 70\nmov %%rax, 8(%%rsp)\n.endr\nmov %%rax, 8(%%r15); ret", 1);
}

TEST(another_signals_handler_leads_back_to_what_it_interrupted)
{
    prepare();
    greg_t *saved = ((ucontext_t *)&stack[SP_AT])->uc_mcontext.gregs;
    saved[REG_RIP] = (greg_t)ASSEMBLE("ret").start;
    saved[REG_RSP] = (greg_t)&stack[SP_AT + 150];
    assert_pops("mov $" TEXT(SYS_rt_sigreturn) ", %%rax; syscall", 151);
}

RUN_TESTS(cmocka_unit_test(the_stack_pointer_is_followed_to_the_return),
          cmocka_unit_test(room_of_an_unknown_size_keeps_what_is_pushed_into_it),
          cmocka_unit_test(a_register_that_is_overwritten_is_not_trusted),
          cmocka_unit_test(loops_are_left_and_dead_ends_given_up),
          cmocka_unit_test(a_comparison_of_known_words_picks_the_way),
          cmocka_unit_test(the_function_after_a_call_that_never_returns_is_not_taken_for_its_rest),
          cmocka_unit_test(a_function_that_no_path_leaves_is_left_by_its_table),
          cmocka_unit_test(a_store_that_finds_no_room_hides_the_old_word),
          cmocka_unit_test(another_signals_handler_leads_back_to_what_it_interrupted))
