"""Checks that take minutes or need root. They run only when this file is named:

python3 -m pytest tests/cluster/long_checks.py

Namespaces and Slurm's daemons are their own, and reach nothing outside them.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

ADAM = "--config_args=method=adam"


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def check_recommenders(project):
    program, *flags = [*project.launcher, project.build / "paddle_trainer"]
    trainer = script(project / "trainer", f'exec {program} {" ".join(map(str, flags))} "$@"')
    checker = project.root / "tests/conformance/check.py"
    command = [sys.executable, checker, "--jobs=1", "--form=pbtxt", f"--trainer={trainer}"]
    command += [f"--flag={flag}" for flag in project.device_flags]
    done = subprocess.run([*command, "recommender"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def check_deepfm(project):
    flags = project.write_deepfm()
    project.run(*flags)
    project.on(1).run(*flags, "--use_gpu=false", "--trainer_count=1", "--save_dir=one")
    project.assert_same_weights("one/best", "output/best")


def check_resumed(project):
    (project / "go").touch()
    project.run("--resume", ADAM)
    project.on(1).run("--save_dir=one", ADAM)
    project.assert_same_weights("one/pass-00001", "output/pass-00001")


class Network:
    """Machines that are namespaces, each with a host name and a veth link to a bridge."""

    def __init__(self, project, machines):
        self.prefix = f"paddle{os.getpid()}-"
        self.addresses = [f"10.77.0.{number + 1}" for number in range(machines)]
        self.project = project
        self.made = []

    def ip(self, namespace, command):
        call("ip", "-n", self.prefix + namespace, *command.split())

    def build(self):
        for name in ["hub", *self.addresses]:
            call("ip", "netns", "add", self.prefix + name)
            self.made.append(self.prefix + name)
            self.ip(name, "link set lo up")
        self.ip("hub", "link add bridge0 up type bridge")
        for number, address in enumerate(self.addresses):
            peer = f"peer name eth0 netns {self.prefix}{address}"
            self.ip("hub", f"link add port{number} type veth {peer}")
            self.ip("hub", f"link set port{number} master bridge0 up")
            self.ip(address, f"address add {address}/24 dev eth0")
            self.ip(address, "link set eth0 up")

    def launch(self, ranks):
        # It stands in for ssh. Each machine has its own cache and temporary files.
        shell = script(
            self.project / "enter",
            f"""host=$1; shift
export TMPDIR={self.project.folder}/$host XDG_CACHE_HOME={self.project.folder}/$host
mkdir -p $TMPDIR
exec ip netns exec {self.prefix}$host unshare --uts sh -c "hostname node${{host##*.}}; $*" """,
        )
        self.project.launcher = [shell, self.addresses[0], "exec", "mpirun", "--host"]
        self.project.launcher += [",".join(self.addresses[:ranks]), "-np", str(ranks)]
        return self.project

    def remove(self):
        for name in self.made:
            for process in call("ip", "netns", "pids", name).split():
                os.kill(int(process), signal.SIGKILL)
            call("ip", "netns", "delete", name)


@pytest.fixture
def network(cluster, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMPI_MCA_btl_tcp_if_include", "eth0")
    monkeypatch.setenv("OMPI_MCA_oob_tcp_if_include", "eth0")
    monkeypatch.setenv("OMPI_MCA_plm_rsh_no_tree_spawn", "1")
    monkeypatch.setenv("OMPI_MCA_plm_rsh_agent", str(cluster / "enter"))
    made = Network(cluster, 4)
    try:
        try:
            made.build()
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"no network namespaces: {getattr(error, 'stderr', error)}")
        yield made
    finally:
        made.remove()


@pytest.mark.parametrize("check", [check_recommenders, check_deepfm])
@pytest.mark.parametrize("ranks", [2, 3, 4])
class TestOneRanksWeights:
    def test_on_one_machine(self, cluster, ranks, check):
        check(cluster.on(ranks))

    def test_in_namespaces(self, network, ranks, check):
        check(network.launch(ranks))


@pytest.mark.parametrize("check", [check_recommenders, check_deepfm])
def test_two_devices_give_one_ranks_weights(two_devices, check):
    check(two_devices)


@pytest.mark.parametrize("mishap", ["kill", "cut"])
def test_a_lost_rank_ends_the_job_and_resume_finishes_it(network, mishap):
    project = network.launch(3)
    project.hold_second_pass()
    job = project.start("--resume", "--rank_timeout=8", ADAM)
    project.wait_until((project / "held").exists)
    if mishap == "kill":
        os.kill(project.processes()[1], signal.SIGKILL)
    else:
        network.ip("hub", "link set port1 down")
    project.wait_until(lambda: not project.processes(), seconds=30)
    network.ip("hub", "link set port1 up")  # mpirun itself waits for its daemons
    assert job.wait(120) != 0
    check_resumed(project)


SLURM_CONFIG = """
ClusterName=trial
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
TmpFS={home}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=30
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=low Nodes=ALL Default=YES PriorityTier=1
PartitionName=high Nodes=ALL PriorityTier=2
"""


@pytest.fixture
def slurm(cluster, monkeypatch):
    if os.geteuid() != 0 or not all(map(shutil.which, ["slurmctld", "slurmd", "munged"])):
        pytest.skip("no Slurm, or not root")
    home = cluster / "slurm"
    for name in ("state", "spool"):
        (home / name).mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [a.getsockname()[1], b.getsockname()[1]]
    host = socket.gethostname().split(".")[0]
    (home / "slurm.conf").write_text(SLURM_CONFIG.format(host=host, home=home, ports=ports))
    (home / "munge.key").write_bytes(os.urandom(128))
    (home / "munge.key").chmod(0o600)
    monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
    monkeypatch.setenv("PATH", f"{cluster.build}:{os.environ['PATH']}")
    files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
    commands = [["munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files]]
    commands += [["slurmctld", "-D"], ["slurmd", "-D"]]
    daemons = []
    try:
        for command in commands:
            with open(home / f"{command[0]}.log", "w") as log:
                daemons.append(subprocess.Popen(command, stdout=log, stderr=log, cwd=home))
            cluster.wait_until((home / "munge.socket").exists)
        cluster.wait_until(lambda: "idle" in subprocess.getoutput("sinfo -h"), seconds=60)
        yield cluster
    finally:
        subprocess.run(["scancel", "--signal=KILL", "--full", "--user=root"])
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


@pytest.mark.parametrize("cause", ["warning", "preemption"])
def test_the_slurm_script_finishes_through_a_requeue(slurm, cause):
    slurm.hold_second_pass()
    _, *flags = slurm.command(ADAM)
    batch = ["sbatch", "--parsable", "--ntasks=2", "--output=log"]
    job = call(*batch, slurm.root / "demo/cluster/train.sbatch", *flags, cwd=slurm.folder).strip()
    slurm.wait_until((slurm / "held").exists)
    if cause == "warning":  # as before the time limit
        call("scancel", "--signal=USR1", job)
    else:
        call("sbatch", "--partition=high", "--ntasks=2", "--output=/dev/null", "--wrap=true")
        slurm.wait_until(lambda: "PREEMPTION" in slurm.log())
    (slurm / "go").touch()

    slurm.wait_until(lambda: "JobState=COMPLETED" in call("scontrol", "show", "job", job), 240)
    assert "Restarts=1" in call("scontrol", "show", "job", job)
    assert slurm.log().count("2 ranks") == 2 and slurm.log().count("Pass=0 ") == 1
    assert "Resuming from ./output/resume-point, at pass 1" in slurm.log()
    slurm.run("--save_dir=one", ADAM)
    slurm.assert_same_weights("one/pass-00001", "output/pass-00001")
