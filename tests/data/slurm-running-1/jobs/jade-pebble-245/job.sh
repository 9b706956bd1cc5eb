#!/bin/bash
#SBATCH --job-name=jade-pebble-245
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1

# trainspec run passes the job's folder and a grace in seconds. Without them, the replicas print to Slurm's output file.
folder=${1:-$PWD/trainspec-$SLURM_JOB_ID} grace=${2:-5}
marks=$folder/marks
export TRAINSPEC_FOLDER=$folder TRAINSPEC_START=$PWD TRAINSPEC_LOGS=${1:+$1/logs} CLOUD_ML_JOB_ID=${folder##*/}
finish() { echo "$1" >"$marks/exit"; exit "$1"; }
rm -rf "$marks"
# These two counts outlast a requeue.
count() { cat "$folder/$1" 2>/dev/null || echo 0; }
add_to() { local sum=$(($(count "$1") + 1)); echo "$sum" >"$folder/$1"; }
mkdir -p "$marks" "$TRAINSPEC_FOLDER"/output/model/ "$TRAINSPEC_FOLDER"/output/checkpoints/ "$TRAINSPEC_FOLDER"/output/logs/ || finish $?

cat >"$folder/replica.sh" <<'END' || finish $?
node=$((SLURM_PROCID / 1)) port=$((12000 + SLURM_JOB_ID % 1000 * 16)) hosts=($TRAINSPEC_HOSTS)
list() { local all; printf -v all "\"%s:$port\"," "${hosts[@]:$1:$2}"; echo "${all%,}"; }
chief_list=$(list 0 1)
worker_list=$(list 1 1)
unset TF_CONFIG LOCAL_RANK LOCAL_WORLD_SIZE OMPI_COMM_WORLD_RANK TORCHELASTIC_RUN_ID TORCHELASTIC_USE_AGENT_STORE TRAINSPEC_LAUNCHER TRAINSPEC_DEFAULT_LAUNCHER
if ((node < 1)); then
    index=$((node - 0)) && name=chief-$index
    export CLOUD_ML_JOB_ID="$CLOUD_ML_JOB_ID" MASTER_ADDR="$hosts" MASTER_PORT="$port" TRAINSPEC_RESTART_COUNT="$TRAINSPEC_RESTART_COUNT" CLUSTER_SPEC='{"cluster":{"workerpool0":['"$chief_list"'],"workerpool1":['"$worker_list"']},"environment":"cloud","job":{},"task":{"type":"workerpool0","index":'"$index"'}}' TF_CONFIG='{"cluster":{"chief":['"$chief_list"'],"worker":['"$worker_list"']},"environment":"cloud","job":{},"task":{"type":"chief","index":'"$index"',"cloud":"'"$CLOUD_ML_JOB_ID"'"}}'
    export RANK="$node" WORLD_SIZE=2 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 GROUP_RANK="$node" GROUP_WORLD_SIZE=2 TRAINSPEC_LAUNCHER=cluster_spec TRAINSPEC_DEFAULT_LAUNCHER=cluster_spec
elif ((node < 2)); then
    index=$((node - 1)) && name=worker-$index
    export CLOUD_ML_JOB_ID="$CLOUD_ML_JOB_ID" MASTER_ADDR="$hosts" MASTER_PORT="$port" TRAINSPEC_RESTART_COUNT="$TRAINSPEC_RESTART_COUNT" CLUSTER_SPEC='{"cluster":{"workerpool0":['"$chief_list"'],"workerpool1":['"$worker_list"']},"environment":"cloud","job":{},"task":{"type":"workerpool1","index":'"$index"'}}' TF_CONFIG='{"cluster":{"chief":['"$chief_list"'],"worker":['"$worker_list"']},"environment":"cloud","job":{},"task":{"type":"worker","index":'"$index"',"cloud":"'"$CLOUD_ML_JOB_ID"'"}}'
    export RANK="$node" WORLD_SIZE=2 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 GROUP_RANK="$node" GROUP_WORLD_SIZE=2 TRAINSPEC_LAUNCHER=cluster_spec TRAINSPEC_DEFAULT_LAUNCHER=cluster_spec
fi
[[ -z $TRAINSPEC_LOGS ]] || exec >>"$TRAINSPEC_LOGS/$name" 2>&1
marks=$TRAINSPEC_FOLDER/marks was_signalled=
: >"$marks/running-$name"
finish() {
    [[ ! -e $marks/stopping ]] || exit "$1"
    rm -f "$marks/running-$name"
    [[ -z $was_signalled || -e $marks/warned || -e $marks/failure ]] || : >"$marks/preempted"
    if (($1 == 0)); then
        : >"$marks/done-$name"
    elif [[ -e $marks/warned || -e $marks/preempted && $1 == 134 ]]; then
        (($1 != 134)) || : >"$marks/saved"
        exit 0 # The others may still be saving, so srun must not stop them.
    else
        (set -C && echo "$1 $name" >"$marks/failure") 2>/dev/null
    fi
    exit "$1"
}
trap was_signalled=yes TERM # The program gets it too, and decides.
variables=(
    TRAINSPEC_METRICS_FILE="$TRAINSPEC_FOLDER/metrics"
    CLOUD_ML_HP_METRIC_FILE="$TRAINSPEC_FOLDER/hypertune.jsonl"
    PYTHONUNBUFFERED=1
    AIP_MODEL_DIR="$TRAINSPEC_FOLDER"/output/model/
    AIP_CHECKPOINT_DIR="$TRAINSPEC_FOLDER"/output/checkpoints/
    AIP_TENSORBOARD_LOG_DIR="$TRAINSPEC_FOLDER"/output/logs/
)
program=sh
[[ -z $TRAINSPEC_LIBRARIES ]] || export LD_LIBRARY_PATH=$TRAINSPEC_LIBRARIES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
env "${variables[@]}" "${TRAINSPEC_PROGRAM:-$program}" train.sh
finish $?
END

export TRAINSPEC_HOSTS=$(scontrol show hostnames "$SLURM_JOB_NODELIST")

are_done() { local all=("$marks/done-$1-"*); (($2 == 0)) || { [[ -e ${all[0]} ]] && ((${#all[@]} == $2)); }; }
has_succeeded() { are_done chief 1 && are_done worker 1; }
# Notes how far each log has come, and keeps hypertune's reports, of which its own file has only the last 100.
take_notes() {
    cd "$folder" && : >"$marks/noting" || return
    find logs -type f -newer "$marks/noted" -printf '%T@ %s %f\n' >>logs.times
    if [[ hypertune.jsonl -nt $marks/noted ]] && cp hypertune.jsonl "$marks/reports"; then
        touch "$marks/kept"; grep '}$' "$marks/reports" | grep -vxFf "$marks/kept" >>hypertune.kept
        mv "$marks/reports" "$marks/kept"
    fi
    mv "$marks/noting" "$marks/noted"
}

# After the chief, the workers get 300 seconds. Parameter servers never end by themselves.
end_after_chief() {
    : >"$marks/noted"
    until are_done chief 1; do sleep 1; (take_notes); done
    local limit=$((SECONDS + 300))
    sleep "$grace" &
    until has_succeeded || ((SECONDS > limit)); do sleep 1; : >"$marks/waiting"; done
    wait; : >"$marks/stopping"; scancel --signal=TERM "$SLURM_JOB_ID"
    sleep "$grace"; kill "$step"
}
run_attempt() {
    rm -f "$marks"/{done-*,running-*,failure,waiting}
    export TRAINSPEC_RESTART_COUNT=$(count restarts)
    srun --export=ALL --kill-on-bad-exit=1 --label --distribution=block --ntasks=2 bash "$folder/replica.sh" &
    step=$!
    end_after_chief >/dev/null 2>&1 &
    local watcher=$!
    while wait "$step"; status=$?; kill -0 "$step" 2>/dev/null; do :; done
    kill "$watcher" 2>/dev/null || true
}

has() { [[ -e $marks/$1 ]]; }
requeue() {
    ((${SLURM_RESTART_COUNT:-0} < $1)) && [[ $(squeue --noheader --format=%T --jobs="$SLURM_JOB_ID") == *RUNNING* ]] &&
        scontrol requeue "$SLURM_JOB_ID" && sleep 600 # Until Slurm ends this run.
}
# Going on after the time limit is no new attempt.
((${SLURM_RESTART_COUNT:-0} == 0)) || rm "$folder/continues" 2>/dev/null || add_to restarts
rm -f "$folder/last-failure"
trap ': >"$marks/warned"; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
while run_attempt; do
    if has failure; then
        read -r status _ <"$marks/failure"
    elif has_succeeded; then
        finish 0
    elif has stopping; then
        finish 124
    elif has warned; then
        has saved && : >"$folder/continues" && requeue 10
        finish 124
    elif has saved; then
        requeue 10
        finish 134
    fi
    (($(count crashes) < 0)) || finish $((status == 0 ? 1 : status))
    add_to crashes
    ! has preempted || { requeue 10; finish "$status"; }
    add_to restarts
    cp "$marks/failure" "$folder/last-failure" 2>/dev/null
done
