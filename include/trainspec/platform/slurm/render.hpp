#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/slurm/replica_script.hpp>
#include <trainspec/workspace/image/program.hpp>

namespace trainspec::detail::slurm {

inline std::string preamble(const Settings& settings) {
    std::string text = R"sh(
# trainspec run passes the job's folder and a grace in seconds. Without them, the replicas print to Slurm's output file.
folder=${1:-$PWD/trainspec-$SLURM_JOB_ID} grace=${2:-5}
marks=$folder/marks
export TRAINSPEC_FOLDER=$folder TRAINSPEC_START=$PWD TRAINSPEC_LOGS=${1:+$1/logs} CLOUD_ML_JOB_ID=${folder##*/}
copy=
move_files() { [[ -z $copy ]] || bash "$copy" finish; }
finish() {
    trap '' TERM USR1
    move_files || (($1 != 0)) || set -- 1
    echo "$1" >"$marks/exit"; exit "$1"
}
rm -rf "$marks"
# These two counts outlast a requeue.
count() { cat "$folder/$1" 2>/dev/null || echo 0; }
add_to() { local sum=$(($(count "$1") + 1)); echo "$sum" >"$folder/$1"; }
)sh";
    text += "mkdir -p \"$marks\"";
    for (const OutputFolder& folder : output_folders)
        text += fmt::format(" {}/{}", output_in_bash(settings), folder.name);
    text += " || finish $?\n";
    if (has_own_output(settings)) text += fmt::format(": >>{}/{}\n", output_in_bash(settings), images::output_marker);
    text += "[[ ! -e $folder/enter.sh ]] || source \"$folder/enter.sh\" || finish $?\n";
    for (const std::string& lines : settings[option::shell]) {
        // As one word, so that sbatch takes none of its lines for its own.
        text += "eval " + quote_bash(lines) + " || finish $?\n";
    }
    return text;
}

/// Pyxis writes `#` after the registry. Enroot takes a digest only in the place of a tag.
inline std::string container_options(const Settings& settings, const std::string& image) {
    const auto [host, path, tag, digest] = rules::split_image(image);
    const std::string name = fmt::format("{}{}{}{}", host, host.empty() ? "" : "#", path,
                                         digest.empty() ? std::string{tag} : ':' + std::string{digest.substr(1)});
    return fmt::format(" --container-image={} --container-mounts={}{}", quote_bash(name), mounts(settings),
                       images::is_built(settings) ? " --container-workdir=/app" : "");
}

inline std::string prepare_nodes(const std::vector<Component>& components, const Settings& settings,
                                 const std::string& image) {
    std::string lists;
    for (std::size_t i = 0; i != components.size(); ++i) {
        lists += fmt::format("; scontrol show hostnames \"$SLURM_JOB_NODELIST{}\"",
                             components.size() == 1 ? "" : fmt::format("_HET_GROUP_{}", i));
    }
    std::string hosts = "export TRAINSPEC_HOSTS=$(" + lists.substr(2) + ")\n";
    if (runtime_of(settings) != Runtime::apptainer) return hosts;
    return hosts + fmt::format("[[ -e $folder/image.sif ]] || apptainer pull \"$folder/image.sif\" {} || finish $?\n",
                               quote_bash("docker://" + image));
}

/// One step over all components, so that ranks run through them and MPI sees one world.
inline std::string srun_command(const std::vector<Component>& components, const Settings& settings,
                                const std::string& image) {
    std::string step = "srun --export=ALL --kill-on-bad-exit=1 --label";
    for (std::size_t i = 0; i != components.size(); ++i) {
        if (components.size() != 1) step += fmt::format("{} --het-group={}", i == 0 ? "" : " :", i);
        step += fmt::format(" --distribution=block --ntasks={}", components[i].nodes * settings.processes());
        // Since 22.05, srun does not take this from the job.
        if (const int cpus = cpus_per_task(components[i].demand, settings.processes()); cpus != 0)
            step += fmt::format(" --cpus-per-task={}", cpus);
        if (runtime_of(settings) == Runtime::pyxis) step += container_options(settings, image);
    }
    return step + " bash \"$folder/replica.sh\"";
}

/// Defines `run_attempt`, which returns once every task has gone, and leaves srun's exit status in `status`.
inline std::string attempt_function(const Checked& shape, const Settings& settings, const std::string& srun) {
    const Ending ending = Ending::of(shape, settings);
    const auto awaited = [&](Role role) {
        return ending.awaits(role) ? shape.replicas(role) * settings.processes() : 0;
    };
    return fmt::format(
        R"sh(
are_done() {{ local all=("$marks/done-$1-"*); (($2 == 0)) || {{ [[ -e ${{all[0]}} ]] && ((${{#all[@]}} == $2)); }}; }}
has_succeeded() {{ are_done chief {chief} && are_done worker {workers}; }}
# Notes how far each log has come, and keeps hypertune's reports, of which its own file has only the last 100.
take_notes() {{
    cd "$folder" && : >"$marks/noting" || return
    find logs -type f -newer "$marks/noted" -printf '%T@ %s %f\n' >>logs.times
    if [[ hypertune.jsonl -nt $marks/noted ]] && cp hypertune.jsonl "$marks/reports"; then
        touch "$marks/kept"; grep '}}$' "$marks/reports" | grep -vxFf "$marks/kept" >>hypertune.kept
        mv "$marks/reports" "$marks/kept"
    fi
    mv "$marks/noting" "$marks/noted"
}}

# After the chief, the workers and the evaluator get {wait} seconds. Parameter servers never end by themselves.
end_after_chief() {{
    : >"$marks/noted"
    until are_done chief {chief}; do sleep 1; (take_notes); done
    local limit=$((SECONDS + {wait}))
    sleep {linger} &
    until {{ has_succeeded && are_done evaluator {evaluators}; }} || ((SECONDS > limit)); do sleep 1; : >"$marks/waiting"; done
    wait; : >"$marks/stopping"; scancel --signal=TERM "$SLURM_JOB_ID"
    sleep "$grace"; kill "$step"
}}
run_attempt() {{
    rm -f "$marks"/{{done-*,running-*,failure,waiting,preempted,interrupted}}
    export TRAINSPEC_RESTART_COUNT=$(count restarts)
    {srun} &
    step=$!
    end_after_chief >/dev/null 2>&1 &
    local watcher=$!
    while wait "$step"; status=$?; kill -0 "$step" 2>/dev/null; do :; done
    kill "$watcher" 2>/dev/null || true
}}
)sh",
        fmt::arg("chief", settings.processes()), fmt::arg("workers", awaited(Role::worker)),
        fmt::arg("evaluators", awaited(Role::evaluator)), fmt::arg("linger", Ending::linger.count()),
        fmt::arg("wait", ending.wait.count()), fmt::arg("srun", srun));
}

/// A crash is tried again on the same nodes. A job that must give its nodes up goes back into the queue.
inline std::string attempts_and_outcome(const Settings& settings) {
    return fmt::format(R"sh(
has() {{ [[ -e $marks/$1 ]]; }}
requeue() {{
    ((${{SLURM_RESTART_COUNT:-0}} < $1)) && [[ $(squeue --noheader --format=%T --jobs="$SLURM_JOB_ID") == *RUNNING* ]] &&
        scontrol requeue "$SLURM_JOB_ID" && sleep 600 # Until Slurm ends this run.
}}
# Going on after the time limit is no new attempt.
((${{SLURM_RESTART_COUNT:-0}} == 0)) || rm "$folder/continues" 2>/dev/null || add_to restarts
rm -f "$folder/last-failure"
trap ': >"$marks/warned"; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
# Slurm tells in the log why it ends a job. The files stay in the copy if another attempt may follow.
on_sigterm() {{
    while wait "$step"; kill -0 "$step"; do :; done 2>/dev/null
    ! grep -s '\*\*\* JOB ' "$folder/logs/slurm" | tail -n 1 | grep -qvE 'REQUEUE|PREEMPT|FAILURE' || move_files
    trap - TERM; kill $$
}}
trap on_sigterm TERM
is_preempted() {{ has preempted && scontrol show job "$SLURM_JOB_ID" | grep -q 'PreemptTime=[0-9]'; }}
while run_attempt; do
    if has failure && ! is_preempted; then
        read -r status _ <"$marks/failure"
    elif has_succeeded && ! has failure; then
        finish 0
    elif has stopping; then
        finish 124
    elif has warned; then
        {{ has saved || {always}; }} && : >"$folder/continues" && requeue {requeues}
        finish 124
    elif has saved || is_preempted; then
        requeue {all}
        has saved && finish 134
        finish 143
    elif has interrupted; then
        status=143
    fi
    (($(count crashes) < {retries})) || finish $((status == 0 ? 1 : status))
    add_to crashes
    add_to restarts
    cp "$marks/failure" "$folder/last-failure" 2>/dev/null
done
)sh",
                       fmt::arg("requeues", most_requeues(settings)), fmt::arg("retries", settings.retries.value_or(0)),
                       fmt::arg("all", most_requeues(settings) + settings.retries.value_or(0)),
                       fmt::arg("always", settings[option::requeues].has_value()));
}

/// The job must have passed `check`. `image` is its own, or the one built for it.
inline std::string script(const Job& job, const Settings& settings, const std::string& image) {
    const std::vector<Component> components = components_of(job.cluster(), settings);
    return "#!/bin/bash\n" + directives(components, settings) + preamble(settings) +
           "\ncat >\"$folder/replica.sh\" <<'END' || finish $?\n" + replica_script(job.cluster(), settings) +
           "END\n\n" + prepare_nodes(components, settings, image) +
           attempt_function(job.cluster(), settings, srun_command(components, settings, image)) +
           attempts_and_outcome(settings);
}

/// Throws `InvalidSpec` if the job breaks a rule.
inline std::string render(const Job& job) {
    const Settings settings = settings_of(job);
    throw_errors(check(job, settings));
    Substitution{settings.output_dir, ""}.refuse_code_for_a_shell(settings.argv());
    return script(job, settings, images::image_or_repository(settings));
}

}  // namespace trainspec::detail::slurm
