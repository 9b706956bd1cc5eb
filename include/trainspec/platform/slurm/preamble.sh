R"sh(
# trainspec run passes the job's folder and a grace in seconds. Without them, the replicas print to Slurm's output file.
folder=${1:-$PWD/trainspec-$SLURM_JOB_ID} grace=${2:-5}
marks=$folder/marks
export TRAINSPEC_FOLDER=$folder TRAINSPEC_START=$PWD TRAINSPEC_LOGS=${1:+$1/logs} CLOUD_ML_JOB_ID=${folder##*/}
# These would send Slurm's commands to other clusters, hide jobs from them, or make scancel ask before it signals.
unset SLURM_CLUSTERS "${!SQUEUE_@}" "${!SCANCEL_@}"
show_job() { SLURM_TIME_FORMAT=standard scontrol show job "$SLURM_JOB_ID"; }
# Slurm shows a flag in the place of a running job's state, such as SIGNALING at the start of a preemption.
is_running() { [[ $1 =~ JobState=(RUNNING|SIGNALING|STOPPED|RESIZING) ]]; }
copy=
move_files() { [[ -z $copy ]] || bash "$copy" finish; }
# Turns each afterok on this job into after, which is already met. It fails if it has found none.
release_dependents() {
    local number dependency changed result=1
    while read -r number dependency; do
        changed=${dependency//"afterok:$SLURM_JOB_ID("/"after:$SLURM_JOB_ID("}
        [[ $changed != "$dependency" ]] || continue
        scontrol update JobId="$number" Dependency="${changed//(unfulfilled)/}" && result=0
    done <<<"$(squeue --noheader --all --me --states=PENDING --format='%F %E')"
    return $result
}
# Slurm 24.11 takes the exit of a job that once had a grace time for a preemption, even in a later run. It would queue
# the job again or end it as PREEMPTED, which fails every afterok dependency on it.
make_final() {
    local job
    (($1 != 0)) || : >"$marks/final"
    job=$(show_job 2>/dev/null)
    # A job that Slurm has already taken back fails for that reason, and its next run must go on.
    ! is_running "$job" || : >"$marks/final"
    [[ -e $marks/final ]] || return
    [[ ${SLURM_RESTART_COUNT:-0} != 0 || $job == *PreemptTime=[0-9]* ]] || return
    scontrol update JobId="$SLURM_JOB_ID" Requeue=0
    # Another job that ends at the same moment may write the old dependency back, so the update is checked.
    (($1 != 0)) || for _ in 1 2 3; do release_dependents && sleep 1 || break; done
}
finish() {
    trap '' TERM USR1
    move_files || (($1 != 0)) || set -- 1
    echo "$1" >"$marks/exit"
    make_final "$1" || true # The job's own shell lines may have run set -e.
    exit "$1"
}
# A site may refuse Requeue=0, so a job with a final outcome can be started again.
[[ ${SLURM_RESTART_COUNT:-0} == 0 || ! -e $marks/final ]] || exit "$(<"$marks/exit")"
rm -rf "$marks"
# These counts outlast a requeue.
count() { cat "$folder/$1" 2>/dev/null || echo 0; }
add_to() { local sum=$(($(count "$1") + 1)); echo "$sum" >"$folder/$1"; }
)sh"
