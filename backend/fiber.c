#include "backend/fiber.h"

#include <string.h>

#ifdef KG_X86_FIBERS

/* Keeps the six registers that a callee must preserve on the old stack. */
__asm__(".pushsection .text\n"
        ".globl kg_fiber_switch\n"
        ".hidden kg_fiber_switch\n"
        ".type kg_fiber_switch, @function\n"
        "kg_fiber_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov (%rsi), %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".size kg_fiber_switch, . - kg_fiber_switch\n"
        ".popsection");

void kg_fiber_prepare(kg_fiber *fiber, void *stack, size_t stack_bytes, void (*start)(void)) {
    /* Six registers, where to go, and a null return address that also aligns the stack. */
    void (*const frame[8])(void) = {[6] = start};
    fiber->stack_pointer = memcpy((char *)stack + stack_bytes - sizeof frame, frame, sizeof frame);
}

#else

void kg_fiber_prepare(kg_fiber *fiber, void *stack, size_t stack_bytes, void (*start)(void)) {
    getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = stack_bytes};
    fiber->uc_link = NULL;
    makecontext(fiber, start, 0);
}

void kg_fiber_switch(kg_fiber *from, kg_fiber *to) {
    swapcontext(from, to);
}

#endif
