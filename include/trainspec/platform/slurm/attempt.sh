R"sh(
are_done() { local all=("$marks/done-$1-"*); (($2 == 0)) || { [[ -e ${all[0]} ]] && ((${#all[@]} == $2)); }; }
has_succeeded() { are_done chief @chief@ && are_done worker @workers@; }
# Notes how far each log has come, and keeps hypertune's reports, of which its own file has only the last 100.
take_notes() {
    cd "$folder" && : >"$marks/noting" || return
    find logs -type f -newer "$marks/noted" -printf '%T@ %s %f\n' >>logs.times
    # An event file's name has its writer's host and process id, which tell whose it is in a shared folder.
    grep -lsxzF "TRAINSPEC_METRICS_FILE=$folder/metrics" /proc/[0-9]*/environ | cut -d/ -f3 |
        sed "s/^/$(uname -n)./" >"$marks/processes" || true
    : >>processes; grep -vxFf processes "$marks/processes" >"$marks/new" && cat "$marks/new" >>processes
    if [[ hypertune.jsonl -nt $marks/noted ]] && cp hypertune.jsonl "$marks/reports"; then
        touch "$marks/kept"; grep '}$' "$marks/reports" | grep -vxFf "$marks/kept" >>hypertune.kept
        mv "$marks/reports" "$marks/kept"
    fi
    mv "$marks/noting" "$marks/noted"
}

stop_tasks() { scancel --signal=TERM "$SLURM_JOB_ID"; sleep "$grace"; kill "$step"; }
is_being_preempted() { show_job | grep -q 'PreemptTime=[0-9]'; }
# Slurm would end the job for good at its time limit, so a trainer that has not stopped by then is not waited for.
requeue_in_time() {
    [[ -e $marks/warned ]] && ((SECONDS >= ${last_moment:=$((SECONDS + @patience@))})) && may_continue &&
        scontrol requeue "$SLURM_JOB_ID"
}

# After the chief, the workers and the evaluator get @wait@ seconds. Parameter servers never end by themselves.
end_after_chief() {
    : >"$marks/noted"
    until are_done chief @chief@; do
        sleep 1; (take_notes)
        for check in @checks@; do "$check" || true; done
    done
    local limit=$((SECONDS + @wait@))
    sleep @linger@ &
    until { has_succeeded && are_done evaluator @evaluators@; } || ((SECONDS > limit)); do sleep 1; : >"$marks/waiting"; done
    wait; : >"$marks/stopping"; stop_tasks
}
run_attempt() {
    rm -f "$marks"/{done-*,running-*,failure,waiting,preempted,interrupted,terminated,signalled,aborted}
    TRAINSPEC_RESTART_COUNT=$(count restarts); export TRAINSPEC_RESTART_COUNT
    @srun@ &
    step=$!
    end_after_chief >/dev/null 2>&1 &
    local watcher=$!
    while wait "$step"; status=$?; kill -0 "$step" 2>/dev/null; do :; done
    kill "$watcher" 2>/dev/null || true
}
)sh"
