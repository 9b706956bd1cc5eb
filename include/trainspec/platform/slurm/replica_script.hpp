#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/platform/slurm/rules.hpp>

// What each of srun's tasks runs. Users' text stands here and not on srun's command line, where a lone colon would
// start another component and a variable could change srun itself.

namespace trainspec::detail::slurm {

/// Finds the task's role by its node, and describes the cluster.
inline std::string place_in_cluster(const Checked& shape, int nproc) {
    std::string text = fmt::format(
        "node=$((SLURM_PROCID / {})) port=$((12000 + SLURM_JOB_ID % 1000 * 16)) hosts=($TRAINSPEC_HOSTS)\n"
        "list() {{ local all; printf -v all \"\\\"%s:$port\\\",\" \"${{hosts[@]:$1:$2}}\"; echo \"${{all%,}}\"; }}\n"
        "unset {}\n",
        nproc, fmt::join(inherited_rank_variables, " "));
    // Each placeholder leaves the single quotes that the JSON will stand in.
    ClusterDescription cluster;
    int first = 0;
    for (const Role role : running_roles) {
        if (shape.replicas(role) != 0)
            cluster.add(role, fmt::format("'\"$(list {} {})\"'", first, shape.replicas(role)));
        first += shape.replicas(role);
    }
    first = 0;
    for (const Role role : running_roles) {
        if (shape.replicas(role) == 0) continue;
        text += fmt::format(
            "{} ((node < {})); then\n    index=$((node - {})) && name={}-$index\n    export CLUSTER_SPEC='{}'\n",
            first == 0 ? "if" : "elif", first + shape.replicas(role), first, to_string(role),
            cluster.cluster_spec(role, "'$index'"));
        if (running_replicas(shape) != 1) {
            text +=
                fmt::format("    export TF_CONFIG='{}'\n", cluster.tf_config(role, "'$index'", "'$CLOUD_ML_JOB_ID'"));
        }
        // Slurm gives every component the last one's.
        const MachineConfig& config = shape.cluster().machine(role);
        if (const int cpus = cpus_per_task(demand_of(config, place(config, shape.site())), nproc); cpus != 0) {
            text += fmt::format("    export SLURM_CPUS_PER_TASK={}\n", cpus);
        }
        first += shape.replicas(role);
    }
    const int trainers = 1 + shape.replicas(Role::worker);
    text += fmt::format("fi\nexport RANK=$SLURM_PROCID WORLD_SIZE={} MASTER_ADDR=${{hosts[0]}} MASTER_PORT=$port\n",
                        trainers * nproc);
    if (nproc == 1) return text;
    return text + fmt::format(
                      "name=$name.$SLURM_LOCALID gpus=(${{CUDA_VISIBLE_DEVICES//,/ }})\n"
                      "export LOCAL_RANK=$SLURM_LOCALID LOCAL_WORLD_SIZE={} GROUP_RANK=$node GROUP_WORLD_SIZE={}\n"
                      "((${{#gpus[@]}} == 0)) || export CUDA_VISIBLE_DEVICES=${{gpus[LOCAL_RANK % ${{#gpus[@]}}]}}\n",
                      nproc, trainers);
}

/// Bash code for the absolute form of a path.
inline std::string absolute_in_bash(const std::string& path) {
    return (path.starts_with('/') || is_uri(path) ? "" : "\"$TRAINSPEC_START\"/") + quote_bash(path);
}

inline std::string output_in_bash(const Settings& settings) {
    const bool is_given = !settings.output_dir.empty() && !is_uri(settings.output_dir);
    return is_given ? absolute_in_bash(settings.output_dir) : "\"$TRAINSPEC_FOLDER/output\"";
}

/// Collects them in `variables`, for `env` to set: as the shell's own, one named IFS or UID would break it.
inline std::string variables(const Settings& settings) {
    std::string text = "variables=(\n    PYTHONUNBUFFERED=1\n";
    for (const OutputFolder& folder : output_folders) {
        text += fmt::format("    {}={}/{}\n", folder.variable, output_in_bash(settings), folder.name);
    }
    for (const auto& [name, path, uri] : settings.datasets) {
        text += fmt::format("    {}={}\n", dataset_variable(name), absolute_in_bash(path.empty() ? uri : path));
    }
    for (const auto& [name, value] : settings.env) text += fmt::format("    {}={}\n", name, quote_bash(value));
    return text + ")\n";
}

/// Exported, since a command line shows to every user of the node.
inline std::string secrets(const Settings& settings) {
    std::string text;
    for (const auto& [name, reference] : settings.secrets) {
        const auto [vault, place] = place_of_secret(reference);
        const std::string value =
            vault == Vault::variable ? fmt::format("printenv {}", place)
            : vault == Vault::file
                ? "tr -d '\\r' <" + absolute_in_bash(std::string{place})
                : fmt::format("trainspec spawn --secret {0}={1} -- printenv {0}", name, quote_bash(reference));
        text += fmt::format("{0}=$({1}) && export {0} || {{ echo 'the secret {0} has no value' >&2; finish 1; }}\n",
                            name, value);
    }
    return text;
}

/// Bash code for a container's mounts: the job's folders, under their own names, and each attached file.
inline std::string mounts(const Settings& settings) {
    std::vector<std::string> all{"\"$TRAINSPEC_FOLDER\""};
    if (output_in_bash(settings) != output_in_bash({})) all.push_back(output_in_bash(settings));
    for (const Dataset& dataset : settings.datasets) {
        if (!dataset.path.empty()) all.push_back(absolute_in_bash(dataset.path));
    }
    for (std::string& mount : all) mount = fmt::format("{0}:{0}", mount);
    for (const std::string& path : settings.attach) {
        all.push_back(fmt::format("\"${{TRAINSPEC_ATTACHED:-$TRAINSPEC_START}}\"/{0}:/app/{0}",
                                  quote_bash(images::normal_path(path))));
    }
    return fmt::format("{}", fmt::join(all, ","));
}

inline std::string start_program(const Settings& settings, bool has_gpus) {
    const Runtime runtime = runtime_of(settings);
    std::vector<std::string> argv = runtime == Runtime::none ? settings.command : images::program_in_image(settings);
    argv.insert(argv.end(), settings.args.begin(), settings.args.end());
    if (runtime == Runtime::apptainer) {
        // With the prefix, a variable wins over the image's own.
        return fmt::format(
            "env \"${{variables[@]/#/APPTAINERENV_}}\" apptainer {} --no-eval{}{} --bind {} "
            "\"$TRAINSPEC_FOLDER/image.sif\" {}\n",
            settings.command.empty() ? "run" : "exec", has_gpus ? " --nv" : "",
            images::is_built(settings) ? " --pwd /app" : "", mounts(settings), quote_bash(argv));
    }
    argv = images::interpreted_here(argv, images::working_folder(settings));
    const std::string prepare = "program=" + quote_bash(argv[0]) + R"sh(
[[ -z $TRAINSPEC_LIBRARIES ]] || export LD_LIBRARY_PATH=$TRAINSPEC_LIBRARIES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
)sh";
    // env would take a program with = in its name for a variable.
    return prepare + fmt::format("env \"${{variables[@]}}\" {}\"${{TRAINSPEC_PROGRAM:-$program}}\" {}\n",
                                 argv[0].find('=') == std::string::npos ? "" : "nice -n 0 ",
                                 quote_bash(std::vector(argv.begin() + 1, argv.end())));
}

inline std::string replica_script(const Checked& shape, const Settings& settings, bool has_gpus) {
    return place_in_cluster(shape, settings.nproc) +
           R"sh([[ -z $TRAINSPEC_LOGS ]] || exec >>"$TRAINSPEC_LOGS/$name" 2>&1
finish() {
    local marks=$TRAINSPEC_FOLDER/marks
    if (($1 == 0)); then
        : >"$marks/done-$name"
    elif [[ -e $marks/warned ]]; then # The others may still be saving, so srun must not stop them.
        (($1 != 134)) || : >"$marks/saved"
        exit 0
    elif [[ ! -e $marks/stopping ]]; then
        (set -C && echo "$1 $name" >"$marks/failure") 2>/dev/null
    fi
    exit "$1"
}
trap : TERM # The program gets it too, and decides.
)sh" + variables(settings) +
           secrets(settings) + start_program(settings, has_gpus) + "finish $?\n";
}

}  // namespace trainspec::detail::slurm
