#include "tuner/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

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

kgen_status kg_process_start(kg_process *process, const kg_worker_setup *setup) {
    int ends[2];
    pid_t id;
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

void kg_process_send(const kg_process *process, const kg_request *request) {
    send(process->socket, request, sizeof *request, MSG_NOSIGNAL);
}

/* Until there is a packet, or the other end has closed. */
static bool wait_for_socket(const kg_process *process, double seconds) {
    double deadline = kg_now() + seconds;
    for (;;) {
        double left = deadline - kg_now();
        int milliseconds = left > 1 ? 1000 : left > 0 ? (int)(left * 1e3) + 1 : 0;
        if (poll(&(struct pollfd){process->socket, POLLIN, 0}, 1, milliseconds) > 0)
            return true;
        if (left <= 0)
            return false;
    }
}

static int end_process(kg_process *process) {
    int ending = 0;
    kill(-process->id, SIGKILL);
    while (waitpid(process->id, &ending, 0) < 0 && errno == EINTR) {
    }
    close(process->socket);
    *process = (kg_process){0};
    return ending;
}

kg_ending kg_process_receive(kg_process *process, double seconds, kg_reply *reply) {
    bool in_time = wait_for_socket(process, seconds);
    if (in_time && recv(process->socket, reply, sizeof *reply, 0) == sizeof *reply)
        return KG_REPLIED;
    int ending = end_process(process);
    *reply = (kg_reply){.status = KGEN_ERROR_DEVICE};
    if (!in_time)
        snprintf(reply->message, sizeof reply->message, "it did not end within %g s", seconds);
    else if (WIFSIGNALED(ending))
        snprintf(reply->message, sizeof reply->message, "the worker died: %s",
                 strsignal(WTERMSIG(ending)));
    else
        snprintf(reply->message, sizeof reply->message, "the worker exited with status %d",
                 WEXITSTATUS(ending));
    return in_time ? KG_DIED : KG_TIMED_OUT;
}

void kg_process_stop(kg_process *process, double seconds) {
    if (process->id == 0)
        return;
    shutdown(process->socket, SHUT_WR);
    wait_for_socket(process, seconds);
    end_process(process);
}
