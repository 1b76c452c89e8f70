# Sourced by run: a one-node Slurm of this user's own, with all its files in $cluster.
# shellcheck shell=bash

# wait_until SECONDS COMMAND ...
wait_until() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "waited $1 s for: ${*:2}"
        sleep 0.2
    done
}

fail() {
    echo "FAILED: $*" >&2
    find "$cluster" -name '*.log' ! -name munge.log -exec tail -n 20 {} + >&2
    exit 1
}

write_configuration() {
    cat >"$SLURM_CONF" <<TEXT
ClusterName=kgen
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$cluster/munge.socket,cred_expire=10
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES
TEXT
}

node_is_idle() {
    [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]
}

# In namespaces of its own: loopback is the only network, and the daemons end with the script.
start_cluster() {
    cluster=$(mktemp -d)
    trap 'rm -rf "$cluster"' EXIT
    export SLURM_CONF=$cluster/slurm.conf PATH=$PATH:/usr/sbin:/sbin
    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo takes IPv4 to be off
    mkdir "$cluster/state" "$cluster/spool"
    write_configuration
    mungekey --create --keyfile="$cluster/munge.key"
    munged --foreground --force --key-file="$cluster/munge.key" --socket="$cluster/munge.socket" \
        --pid-file="$cluster/munge.pid" --seed-file="$cluster/munge.seed" &>"$cluster/munge.log" &
    wait_until 30 test -S "$cluster/munge.socket"
    slurmctld -D &>"$cluster/slurmctld.log" &
    slurmd -D &>"$cluster/slurmd.log" &
    wait_until 60 node_is_idle
}
