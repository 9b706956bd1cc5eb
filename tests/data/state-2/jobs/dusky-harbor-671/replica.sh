node=$((SLURM_PROCID / 1)) port=$((12000 + SLURM_JOB_ID % 1000 * 16)) hosts=($TRAINSPEC_HOSTS)
list() { local all; printf -v all "\"%s:$port\"," "${hosts[@]:$1:$2}"; echo "${all%,}"; }
chief_list=$(list 0 1)
unset TF_CONFIG LOCAL_RANK LOCAL_WORLD_SIZE OMPI_COMM_WORLD_RANK TORCHELASTIC_RUN_ID TORCHELASTIC_USE_AGENT_STORE TRAINSPEC_LAUNCHER TRAINSPEC_DEFAULT_LAUNCHER
if ((node < 1)); then
    index=$((node - 0)) && name=chief-$index
    export CLOUD_ML_JOB_ID="$CLOUD_ML_JOB_ID" MASTER_ADDR="$hosts" MASTER_PORT="$port" TRAINSPEC_RESTART_COUNT="$TRAINSPEC_RESTART_COUNT" CLUSTER_SPEC='{"cluster":{"workerpool0":['"$chief_list"']},"environment":"cloud","job":{},"task":{"type":"workerpool0","index":'"$index"'}}'
    export RANK="$node" WORLD_SIZE=1 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 GROUP_RANK="$node" GROUP_WORLD_SIZE=1 TRAINSPEC_LAUNCHER=cluster_spec TRAINSPEC_DEFAULT_LAUNCHER=cluster_spec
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
env "${variables[@]}" "${TRAINSPEC_PROGRAM:-$program}" -c 'echo trained'
finish $?
