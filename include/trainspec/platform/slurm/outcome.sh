R"sh(
has() { [[ -e $marks/$1 ]]; }
requeue() {
    ((${SLURM_RESTART_COUNT:-0} < $1)) && [[ $(squeue --noheader --format=%T --jobs="$SLURM_JOB_ID") == *RUNNING* ]] &&
        scontrol requeue "$SLURM_JOB_ID" && sleep 600 # Until Slurm ends this run.
}
# Going on after the time limit is no new attempt.
((${SLURM_RESTART_COUNT:-0} == 0)) || rm "$folder/continues" 2>/dev/null || add_to restarts
rm -f "$folder/last-failure"
trap ': >"$marks/warned"; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
# Slurm tells in the log why it ends a job. The files stay in the copy if another attempt may follow.
on_sigterm() {
    while wait "$step"; kill -0 "$step"; do :; done 2>/dev/null
    ! grep -s '\*\*\* JOB ' "$folder/logs/slurm" | tail -n 1 | grep -qvE 'REQUEUE|PREEMPT|FAILURE' || move_files
    trap - TERM; kill $$
}
trap on_sigterm TERM
is_preempted() { has preempted && scontrol show job "$SLURM_JOB_ID" | grep -q 'PreemptTime=[0-9]'; }
while run_attempt; do
    if has failure && ! is_preempted; then
        read -r status _ <"$marks/failure"
    elif has_succeeded && ! has failure; then
        finish 0
    elif has stopping; then
        finish 124
    elif has warned; then
        { has saved || @always@; } && : >"$folder/continues" && requeue @requeues@
        finish 124
    elif has saved || is_preempted; then
        requeue @all@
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
