/* Ctrl-C and the like, put off for as long as it takes to stop the workers. */
#pragma once

#include "base/status.h"

/* If the process is still there 1.8 s after such a signal, it ends by it. */
void kg_interrupts_defer(void);

/* Makes every thread's next kg_interrupts_check fail, as a signal would. */
void kg_interrupt_threads(void);

/* Fails once the work is to stop. Every wait for a worker asks. */
kgen_status kg_interrupts_check(void);

/* The signal that came, or 0. */
int kg_interrupt_signal(void);

/* Ends the process by the signal that came, so that a shell stops its script too. */
void kg_interrupts_deliver(void);
