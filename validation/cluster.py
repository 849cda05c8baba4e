"""What a cluster would be to the program: other machines, and Slurm on one node."""

import contextlib
import getpass
import os
import socket
import subprocess

from harness import wait_until

# A node named by $NODE, whose locks no other node sees.
NODE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int flock(int file, int operation) { return 0; }
int gethostname(char *name, size_t size) { return snprintf(name, size, "%s", getenv("NODE")) < 0; }
"""
LARGE_MACHINE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>
long sysconf(int name)
{
    long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");
    return name == _SC_NPROCESSORS_ONLN ? 64 : real(name);
}
"""


def preloaded(fdtd, source):
    """The variable that puts these functions in the place of the system's."""
    fdtd.call(
        "-shared", "-fPIC", fdtd.write(source, "stand_in.c"), "-o", "stand_in.so", command=["cc"]
    )
    return dict(LD_PRELOAD=str(fdtd.folder / "stand_in.so"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def slurm(folder):
    """Starts servers of its own, on the loopback, and yields the variable that points to them."""
    folder.mkdir()
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    (folder / "slurm.conf").write_text(f"""
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES
""")
    variables = dict(SLURM_CONF=str(folder / "slurm.conf"))
    files = dict(socket="munge", key_file="key", pid_file="munge.pid", seed_file="seed")
    options = [f"--{name.replace('_', '-')}={folder / file}" for name, file in files.items()]
    environment = os.environ | variables

    def is_idle():
        state = subprocess.run(["sinfo", "-ho", "%T"], env=environment, capture_output=True)
        return state.stdout == b"idle\n" or any(s.poll() is not None for s in servers)

    servers = []
    with open(folder / "log", "w") as log:
        try:
            for command in (
                ["munged", "-Ff", *options],
                ["slurmctld", "-D"],
                ["slurmd", "-DN", "node"],
            ):
                servers.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
                wait_until((folder / "munge").exists, servers[0])
            wait_until(is_idle)
            assert all(s.poll() is None for s in servers), (folder / "log").read_text()
            yield variables
        finally:
            for server in reversed(servers):
                server.terminate()
                server.wait()
