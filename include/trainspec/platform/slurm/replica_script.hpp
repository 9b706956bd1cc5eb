#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/platform/ending.hpp>
#include <trainspec/platform/masking.hpp>
#include <trainspec/platform/process_script.hpp>
#include <trainspec/platform/slurm/rules.hpp>
#include <trainspec/platform/substitution.hpp>
#include <trainspec/spec/command_kinds.hpp>
#include <trainspec/task/metric_lines.hpp>

// What each of srun's tasks runs. Users' text stands here and not on srun's command line, where a lone colon would
// start another component and a variable could change srun itself.

namespace trainspec::detail::slurm {

inline std::string quote_word(std::string_view text) { return quote_bash(text); }

/// The script lists a role's addresses with its function `list FIRST COUNT`, into a variable of the role's name.
inline Hosts hosts_in_script() {
    return {LateText::variable("hosts"), LateText::variable("port"),
            [](Role role) { return LateText::variable(fmt::format("{}_list", to_string(role))); }};
}

/// Finds the task's role by its node, and gives it the variables of its place.
inline std::string place_in_cluster(const Checked& shape, const Settings& settings) {
    const int count = settings.processes();
    std::string lists;
    std::string branches;
    int first = 0;
    const Plan plan = make_plan(shape.cluster(), shape.site());
    for (const PlannedPool& pool : plan) {
        if (pool.role == Role::reduction_server) continue;
        const ReplicaStart start{shape,
                                 settings,
                                 {pool.role, LateText::variable("index"), LateText::variable("CLOUD_ML_JOB_ID"),
                                  LateText::variable("TRAINSPEC_RESTART_COUNT"), LateText::variable("node")}};
        lists += fmt::format("{}_list=$(list {} {})\n", to_string(pool.role), first, pool.replicas);
        branches += fmt::format(
            "{} ((node < {})); then\n    index=$((node - {})) && name={}-$index\n    {}\n    {}\n",
            first == 0 ? "if" : "elif", first + pool.replicas, first, to_string(pool.role),
            export_command(start.cluster_variables(hosts_in_script()), quote_word),
            export_command(start.process_variables(count == 1 ? LateText{"0"} : LateText::variable("SLURM_LOCALID")),
                           quote_word));
        // Slurm gives every component the last one's.
        if (const int cpus = cpus_per_task(full_demand(plan, pool, settings), count); cpus != 0) {
            branches += fmt::format("    export SLURM_CPUS_PER_TASK={}\n", cpus);
        }
        first += pool.replicas;
    }
    std::string text = fmt::format(
        "node=$((SLURM_PROCID / {})) port=$((12000 + SLURM_JOB_ID % 1000 * 16)) hosts=($TRAINSPEC_HOSTS)\n"
        "list() {{ local all; printf -v all \"\\\"%s:$port\\\",\" \"${{hosts[@]:$1:$2}}\"; echo \"${{all%,}}\"; }}\n"
        "{}unset {}\n{}fi\n",
        count, lists, fmt::join(inherited_rank_variables, " "), branches);
    if (count != 1) text += "name=$name.$SLURM_LOCALID\n";
    if (settings.nproc == 1) return text;
    const Accelerator kind = gpu_kind_of(shape);
    return text + fmt::format(
                      "{1}gpus=(${{{0}//,/ }})\n"
                      "((${{#gpus[@]}} == 0)) || export {0}=${{gpus[SLURM_LOCALID % ${{#gpus[@]}}]}}\n",
                      visibility_variable(kind), drop_other_gpu_variables(kind));
}

/// The absolute form of a path that the job gives.
inline LateText absolute_on_node(const std::string& path) {
    return path.starts_with('/') || is_uri(path) ? LateText{path}
                                                 : LateText::variable("TRAINSPEC_START") + ('/' + path);
}

inline std::string absolute_in_bash(const std::string& path) { return absolute_on_node(path).for_shell(quote_word); }

inline bool has_own_output(const Settings& settings) {
    return !settings.output_dir.empty() && !is_uri(settings.output_dir);
}

inline LateText output_on_node(const Settings& settings) {
    return has_own_output(settings) ? absolute_on_node(settings.output_dir)
                                    : LateText::variable("TRAINSPEC_FOLDER") + "/output";
}

inline std::string output_in_bash(const Settings& settings) { return output_on_node(settings).for_shell(quote_word); }

inline Substitution placeholders(const Settings& settings) {
    return {output_on_node(settings), LateText::variable("CLOUD_ML_JOB_ID")};
}

/// Collects them in `variables`, for `env` to set: as the shell's own, one named IFS or UID would break it.
inline std::string variables(const Settings& settings) {
    const auto place_of = [](const Dataset& dataset) {
        return absolute_on_node(dataset.path.empty() ? dataset.uri : dataset.path);
    };
    std::string text =
        fmt::format("variables=(\n    {}=\"$TRAINSPEC_FOLDER/metrics\"\n    {}=\"$TRAINSPEC_FOLDER/{}\"\n",
                    metrics_variable, hypertune_variable, own_hypertune_file);
    Settings without_own = settings;
    without_own.env.clear();
    LateVariables all = job_variables(without_own, output_on_node(settings) + "/", place_of);
    for (const auto& [name, value] : settings.env) all.push_back({name, placeholders(settings)(value)});
    for (const LateVariable& variable : all) {
        text += fmt::format("    {}={}\n", variable.name, variable.value.for_shell(quote_word));
    }
    return text + ")\n";
}

/// Exported, since a command line shows to every user of the node.
inline std::string secrets(const Settings& settings) {
    std::string text;
    for (const auto& [name, reference] : settings.secrets) {
        const SecretPlace place = place_of_secret(reference);
        const bool is_file = place.is_in(secret_in_file);
        const std::string print =
            is_file ? "cat <" + absolute_in_bash(std::string{place.name})
            : place.is_in(secret_in_variable)
                ? fmt::format("printenv {}", place.name)
                : fmt::format("trainspec spawn --secret {0}={1} -- printenv {0}", name, quote_bash(reference));
        // The dot keeps the shell from dropping final newlines. A file loses only what its editor has added.
        text += fmt::format("{0}=$({1} && echo .) || {{ echo 'the secret {0} has no value' >&2; finish 1; }}\n", name,
                            print);
        text +=
            is_file
                ? fmt::format(
                      R"sh({0}=${{{0}%.}}; {0}=${{{0}#$'\357\273\277'}}; export {0}="${{{0}%"${{{0}##*[!$'\r\n']}}"}}")sh",
                      name)
                : fmt::format("export {0}=\"${{{0}%?.}}\"", name);
        text += '\n';
    }
    if (settings.secrets.empty()) return text;
    return text + mask_function + fmt::format("exec > >({}) 2>&1\nmask=$!\n", mask_command(settings));
}

/// Bash code for a container's mounts: the job's folders, under their own names, and each attached file.
inline std::string mounts(const Settings& settings) {
    std::vector<std::string> all{"\"$TRAINSPEC_FOLDER\""};
    if (has_own_output(settings)) all.push_back(output_in_bash(settings));
    for (const Dataset& dataset : settings.datasets) {
        if (!dataset.path.empty()) all.push_back(absolute_in_bash(dataset.path));
    }
    for (std::string& mount : all) mount = fmt::format("{0}:{0}", mount);
    for (const std::string& path : settings.attach) {
        all.push_back(fmt::format("\"$TRAINSPEC_START\"/{0}:/app/{0}", quote_bash(images::normal_path(path))));
    }
    return fmt::format("{}", fmt::join(all, ","));
}

inline std::string start_program(const Settings& settings, Accelerator gpu) {
    const Runtime runtime = runtime_of(settings);
    std::vector<std::string> argv = runtime == Runtime::none ? settings.command : images::program_in_image(settings);
    argv.insert(argv.end(), settings.args.begin(), settings.args.end());
    if (runtime != Runtime::apptainer) argv = images::interpreted_here(argv, images::working_folder(settings));
    std::string words;
    for (const std::string& word : argv) words += ' ' + placeholders(settings)(word).for_shell(quote_word);
    if (runtime == Runtime::apptainer) {
        // With the prefix, a variable wins over the image's own. TRAINSPEC_MOUNTS has the targets of the links
        // in the job's copy, each after a comma.
        return fmt::format(
            "env \"${{variables[@]/#/APPTAINERENV_}}\" apptainer {} --no-eval{}{} --bind {}\"$TRAINSPEC_MOUNTS\" "
            "\"$TRAINSPEC_FOLDER/image.sif\"{}\n",
            settings.command.empty() ? "run" : "exec",
            catalog::uses_rocm(gpu)   ? " --rocm"
            : catalog::uses_cuda(gpu) ? " --nv"
                                      : "",
            images::is_built(settings) ? " --pwd /app" : "", mounts(settings), words);
    }
    // env would take a program with = in its name for a variable.
    return fmt::format("env \"${{variables[@]}}\"{}{}\n", argv[0].find('=') == std::string::npos ? "" : " nice -n 0",
                       words);
}

/// A task leaves marks, as files, from which the batch script tells the outcome. It takes SIGTERM for a preemption
/// unless the batch script, or another task's failure, has caused it. Many trainers save and exit with 0 on SIGTERM, so
/// no exit after that signal counts as done.
inline constexpr const char* finish_task = R"sh([[ -z $TRAINSPEC_LOGS ]] || exec >>"$TRAINSPEC_LOGS/$name" 2>&1
marks=$TRAINSPEC_FOLDER/marks was_signalled= mask=
: >"$marks/running-$name"
finish() {
    if [[ -n $mask ]]; then
        exec >&- 2>&-
        for _ in {1..100}; do kill -0 "$mask" && sleep 0.1 || break; done
    fi
    [[ ! -e $marks/stopping ]] || exit "$1"
    [[ -n $was_signalled && $name == evaluator-* ]] || rm -f "$marks/running-$name"
    [[ -z $was_signalled || -e $marks/warned || -e $marks/failure ]] || : >"$marks/preempted"
    if [[ $1 == 0 && -z $was_signalled && ! -e $marks/warned ]]; then
        : >"$marks/done-$name"
    elif [[ $1 == 0 || -e $marks/warned || -e $marks/preempted && $1 == 134 ]]; then
        : >"$marks/interrupted"
        (($1 != 134)) || : >"$marks/saved"
        exit 0 # The others may still be saving, so srun must not stop them.
    else
        (set -C && echo "$1 $name" >"$marks/failure") 2>/dev/null
    fi
    exit "$1"
}
trap was_signalled=yes TERM # The program gets it too, and decides.
)sh";

inline std::string replica_script(const Checked& shape, const Settings& settings) {
    return place_in_cluster(shape, settings) + finish_task + variables(settings) + secrets(settings) +
           start_program(settings, gpu_kind_of(shape)) + "finish $?\n";
}

}  // namespace trainspec::detail::slurm
