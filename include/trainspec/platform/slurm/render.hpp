#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/slurm/replica_script.hpp>

namespace trainspec {
namespace detail::slurm {

inline std::string preamble(const Settings& settings) {
    std::string text = R"sh(
# trainspec run passes the job's folder and a grace in seconds. Without them, the replicas print to Slurm's output file.
folder=${1:-$PWD/trainspec-$SLURM_JOB_ID} grace=${2:-5}
marks=$folder/marks
export TRAINSPEC_FOLDER=$folder TRAINSPEC_START=$PWD TRAINSPEC_LOGS=${1:+$1/logs} CLOUD_ML_JOB_ID=${folder##*/}
finish() { echo "$1" >"$marks/exit"; exit "$1"; }
rm -rf "$marks"
)sh";
    text += "mkdir -p \"$marks\"";
    for (const OutputFolder& folder : output_folders)
        text += fmt::format(" {}/{}", output_in_bash(settings), folder.name);
    text += " || finish $?\n";
    for (const std::string& lines : settings.shell) {
        // As one word, so that sbatch takes none of its lines for its own.
        text += "eval " + quote_bash(lines) + " || finish $?\n";
    }
    return text;
}

/// Pyxis writes `#` after the registry.
inline std::string container_options(const Settings& settings, const std::string& image) {
    std::string name = image;
    if (const std::size_t host = rules::split_image(image).host.size(); host != 0) name[host] = '#';
    return fmt::format(" --container-image={} --container-mounts={}{}", quote_bash(name), mounts(settings),
                       images::is_built(settings) ? " --container-workdir=/app" : "");
}

/// One step over all components, so that ranks run through them and MPI sees one world.
inline std::string start_step(const std::vector<Component>& components, const Settings& settings,
                              const std::string& image) {
    std::string lists;
    std::string step = "srun --export=ALL --kill-on-bad-exit=1 --label";
    for (std::size_t i = 0; i != components.size(); ++i) {
        const bool is_alone = components.size() == 1;
        lists += fmt::format("; scontrol show hostnames \"$SLURM_JOB_NODELIST{}\"",
                             is_alone ? "" : fmt::format("_HET_GROUP_{}", i));
        if (!is_alone) step += fmt::format("{} --het-group={}", i == 0 ? "" : " :", i);
        step += fmt::format(" --distribution=block --ntasks={}", components[i].nodes * settings.nproc);
        // Since 22.05, srun does not take this from the job.
        if (const int cpus = cpus_per_task(components[i].demand, settings.nproc); cpus != 0)
            step += fmt::format(" --cpus-per-task={}", cpus);
        if (runtime_of(settings) == Runtime::pyxis) step += container_options(settings, image);
    }
    std::string text = "export TRAINSPEC_HOSTS=$(" + lists.substr(2) + ")\n";
    if (runtime_of(settings) == Runtime::apptainer) {
        text += fmt::format("[[ -e $folder/image.sif ]] || apptainer pull \"$folder/image.sif\" {} || finish $?\n",
                            quote_bash("docker://" + image));
    }
    return text + "trap ': >\"$marks/warned\"; scancel --signal=TERM \"$SLURM_JOB_ID\"' USR1\n" + step +
           " bash \"$folder/replica.sh\" &\nstep=$!\n";
}

inline std::string await_outcome(const Settings& settings) {
    return fmt::format(R"sh(
chief_is_done() {{ local all=("$marks"/done-chief-*); [[ -e ${{all[0]}} ]] && ((${{#all[@]}} == {0})); }}
# Parameter servers never end by themselves.
(
    until chief_is_done; do sleep 1; done
    sleep "$grace"; : >"$marks/stopping"; scancel --signal=TERM "$SLURM_JOB_ID"
    sleep "$grace"; kill "$step"
) >/dev/null 2>&1 &
watcher=$!
while wait "$step"; status=$?; kill -0 "$step" 2>/dev/null; do :; done
kill "$watcher" 2>/dev/null

if [[ -e $marks/failure ]]; then
    read -r status _ <"$marks/failure"
elif chief_is_done; then
    status=0
elif [[ -e $marks/saved ]] && ((${{SLURM_RESTART_COUNT:-0}} < {1})) && scontrol requeue "$SLURM_JOB_ID"; then
    sleep 600 # Until Slurm ends this run.
elif [[ -e $marks/warned ]]; then
    status=124
fi
finish "$status"
)sh",
                       settings.nproc, most_requeues(settings));
}

/// The job must have passed `check`. `image` is its own, or the one built for it.
inline std::string script(const Job& job, const Settings& settings, const std::string& image) {
    const std::vector<Component> components = components_of(job.cluster(), settings);
    const bool has_gpus =
        std::any_of(components.begin(), components.end(), [](const Component& one) { return one.demand.gpus != 0; });
    return "#!/bin/bash\n" + directives(components, settings) + preamble(settings) +
           "\ncat >\"$folder/replica.sh\" <<'END' || finish $?\n" + replica_script(job.cluster(), settings, has_gpus) +
           "END\n\n" + start_step(components, settings, image) + await_outcome(settings);
}

}  // namespace detail::slurm

namespace render {

/// The script for `sbatch`. Throws `InvalidSpec` if Slurm cannot run the job.
[[nodiscard]] inline std::string slurm(const Job& job) {
    const detail::Settings settings = detail::settings_of(job);
    detail::throw_errors(detail::slurm::check(job, settings));
    return detail::slurm::script(job, settings, detail::images::image_or_repository(settings));
}

}  // namespace render
}  // namespace trainspec
