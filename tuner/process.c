#include "tuner/process.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMED_OUT "it did not end within "

static int spawn_worker(pid_t *id, int socket) {
    char *const words[] = {"kgen", KG_WORKER_COMMAND, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, KG_WORKER_SOCKET);
    /* What a kernel prints must not mix with the results. */
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int error = posix_spawn(id, "/proc/self/exe", &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static kgen_status start(kg_process *process, const kg_worker_setup *setup) {
    int ends[2];
    pid_t id;
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that a killed worker's compiler can be waited for */
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return kg_fail(KGEN_ERROR_SYSTEM, "cannot start a worker: %m");
    int error = spawn_worker(&id, ends[1]);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return kg_fail(KGEN_ERROR_SYSTEM, "cannot start a worker: %s", strerror(error));
    }
    *process = (kg_process){id, ends[0]};
    send(process->socket, setup, sizeof *setup, MSG_NOSIGNAL);
    return KGEN_OK;
}

kgen_status kg_process_send(kg_process *process, const kg_worker_setup *setup,
                            const kg_request *request) {
    if (process->id == 0)
        KG_TRY(start(process, setup));
    send(process->socket, request, sizeof *request, MSG_NOSIGNAL);
    return KGEN_OK;
}

void kg_process_kill(const kg_process *process) {
    if (process->id != 0)
        kill(-process->id, SIGKILL);
}

void kg_process_dismiss(const kg_process *process) {
    if (process->id != 0)
        shutdown(process->socket, SHUT_WR);
}

static int end_process(kg_process *process) {
    int ending = 0;
    kg_process_kill(process);
    waitpid(process->id, &ending, 0);
    while (waitpid(-process->id, NULL, 0) > 0) {
    }
    close(process->socket);
    *process = (kg_process){0};
    return ending;
}

kg_ending kg_process_receive(kg_process *process, kg_reply *reply) {
    if (recv(process->socket, reply, sizeof *reply, 0) == sizeof *reply)
        return KG_REPLIED;
    int ending = end_process(process), number = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    *reply = (kg_reply){.status = KGEN_ERROR_DEVICE};
    if (number)
        snprintf(reply->message, sizeof reply->message, "the worker died: %s", strsignal(number));
    else
        snprintf(reply->message, sizeof reply->message, "the worker exited with status %d",
                 WEXITSTATUS(ending));
    return number == SIGKILL || number == SIGTERM || number == SIGINT ? KG_KILLED : KG_DIED;
}

kg_ending kg_process_give_up(kg_process *process, double seconds, kg_reply *reply) {
    end_process(process);
    *reply = (kg_reply){.status = KGEN_ERROR_DEVICE};
    snprintf(reply->message, sizeof reply->message, TIMED_OUT "%.9g s", seconds);
    return KG_TIMED_OUT;
}

double kg_seconds_allowed(const char *message) {
    const char *at = message ? strstr(message, TIMED_OUT) : NULL;
    return at ? strtod(at + strlen(TIMED_OUT), NULL) * (1 + 1e-6) : INFINITY;
}

void kg_process_stop(kg_process *process, double seconds) {
    if (process->id == 0)
        return;
    poll(&(struct pollfd){process->socket, POLLIN, 0}, 1, (int)(seconds * 1e3));
    end_process(process);
}
