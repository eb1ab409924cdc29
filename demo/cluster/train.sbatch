#!/bin/bash
# Trains on all the tasks of a Slurm job, through pre-emptions and time limits:
#
#   sbatch --nodes=4 train.sbatch --config=deepfm --config_args=train=clicks.csv --save_dir=model
#
# Options before the script's name are Slurm's, and those after it the trainer's.
#SBATCH --job-name=paddle
#SBATCH --requeue
#SBATCH --open-mode=append
# The ranks get this warning before the time limit. It must leave them the time to save.
#SBATCH --signal=USR1@120

readonly preempted=4

# Slurm also signals this script, which must not end before the ranks have saved.
trap : TERM INT USR1

# Since Slurm 22.05, srun does not inherit this from sbatch.
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}

srun --mpi=pmix paddle train --resume "$@"
status=$?

if ((status == preempted)); then
  # Slurm refuses this for a job that it is itself requeueing, or that was cancelled.
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
