R"sh(
has() { [[ -e $marks/$1 ]]; }
# It returns only if the job goes on running. A trainer may have queued the job again by itself, as Lightning does.
requeue() {
    local job
    job=$(show_job)
    if is_running "$job"; then
        "$@" && scontrol requeue "$SLURM_JOB_ID" || return
    elif [[ ! $job =~ JobState=(COMPLETING|PENDING) ]]; then
        return 1
    fi
    sleep 600 # Until Slurm ends this run.
}
may_continue() { (($(count continued) < @requeues@)); }
may_restart() { ((${SLURM_RESTART_COUNT:-0} - $(count continued) < @all@)); }
# Going on after the time limit is no new attempt, and counts once whoever has queued the job.
if ((${SLURM_RESTART_COUNT:-0} != 0)); then
    if rm "$folder/continues" 2>/dev/null; then add_to continued; else add_to restarts; fi
fi
(($(count continued) <= @requeues@)) || { : >"$marks/warned"; finish 124; }
rm -f "$folder/last-failure"
on_warning() {
    : >"$marks/warned"; : >"$folder/continues"
    may_continue || scontrol update JobId="$SLURM_JOB_ID" Requeue=0 || true
    scancel --signal=@signal@ "$SLURM_JOB_ID"
}
trap on_warning USR1
# Slurm tells in the log why it ends a job. The files stay in the copy if another attempt may follow.
on_sigterm() {
    while wait "$step"; kill -0 "$step"; do :; done 2>/dev/null
    ! grep -s '\*\*\* JOB ' "$folder/logs/slurm" | tail -n 1 | grep -qvE 'REQUEUE|PREEMPT|FAILURE' || move_files
    trap - TERM; kill $$
}
trap on_sigterm TERM
is_preempted() { has preempted && is_being_preempted; }
# Slurm signals a task's processes one by one, so a program can exit before the task's shell has the signal.
doubt_exits_since_preemption() {
    local since
    # Each component of a heterogeneous job has its own time, and the earliest counts.
    since=$(show_job | grep -o 'PreemptTime=[0-9][^ ]*' | sort | grep -m 1 .) || return 0
    [[ -z $(find "$marks" -name failure -newermt "${since#*=}") ]] || : >"$marks/preempted"
    [[ -n $(find "$marks" -name 'done-*' -newermt "${since#*=}" -print -delete) ]] || return 0
    : >"$marks/preempted"; : >"$marks/interrupted"
}
while run_attempt; do
    has stopping || doubt_exits_since_preemption
    # Slurm signals all tasks when a rank calls MPI_Abort. That is no preemption, and the first to die is not to blame.
    if @mpi@ && has preempted && ! has saved && ! is_being_preempted; then
        rm -f "$marks"/{failure,preempted,interrupted}; : >"$marks/aborted"
    fi
    if has failure && ! is_preempted; then
        read -r status _ <"$marks/failure"
    elif has_succeeded && ! has failure; then
        # The next job in this folder would resume from the checkpoints that Lightning saved in order to be requeued.
        find . -maxdepth 3 -type f -name 'hpc_ckpt_*.ckpt' -newer "$folder/job.sh" -exec mv -n -t @output@/checkpoints {} + 2>/dev/null || true
        finish 0
    elif has stopping; then
        finish 124
    elif has warned; then
        if has saved || @always@; then requeue may_continue; else requeue false; fi
        finish 124
    elif has saved || is_preempted; then
        requeue may_restart
        has saved && finish 134
        finish 143
    elif has interrupted; then
        status=143
    fi
    (($(count crashes) < @retries@)) || finish $((status == 0 ? 1 : status))
    add_to crashes
    add_to restarts
    cp "$marks/failure" "$folder/last-failure" 2>/dev/null
done
)sh"
