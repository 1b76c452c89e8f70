#include "tuner/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

static atomic_int received, must_stop;
static timer_t last_resort;

void kg_interrupts_deliver(void) {
    if (received) {
        signal(received, SIG_DFL);
        raise(received);
    }
}

static void on_signal(int number) {
    static const struct itimerspec grace = {.it_value = {1, 800000000}};
    if (number == SIGALRM)
        kg_interrupts_deliver();
    else if (atomic_compare_exchange_strong(&received, &(int){0}, number))
        timer_settime(last_resort, 0, &grace, NULL);
}

void kg_interrupts_defer(void) {
    static const int numbers[] = {SIGALRM, SIGINT, SIGTERM, SIGPIPE, SIGHUP};
    timer_create(CLOCK_MONOTONIC, NULL, &last_resort);
    bool is_under_nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;
    for (int i = 0; i < KG_COUNT(numbers) - is_under_nohup; i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
}

void kg_interrupt_threads(void) {
    must_stop = 1;
}

kgen_status kg_interrupts_check(void) {
    return received || must_stop ? kg_fail(KGEN_ERROR_SYSTEM, "interrupted") : KGEN_OK;
}

int kg_interrupt_signal(void) {
    return received;
}
