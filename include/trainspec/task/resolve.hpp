#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>

#include <trainspec/detail/environment.hpp>
#include <trainspec/task/job_environment.hpp>
#include <trainspec/task/resolvers/mpi.hpp>
#include <trainspec/task/resolvers/ranks.hpp>
#include <trainspec/task/resolvers/slurm.hpp>
#include <trainspec/task/resolvers/tensorflow.hpp>
#include <trainspec/task/task.hpp>

namespace trainspec::detail {

struct Resolver {
    Launcher launcher;
    bool (*applies)(const Variables&);
    Position (*resolve)(const Variables&);
};

/// trainspec gives RANK and LOCAL_RANK to a replica's only process too, which may still start one for each GPU.
inline bool started_by_torchrun(const Variables& variables) {
    const bool is_whole_replica = variables.has("CLOUD_ML_JOB_ID") && !variables.has("TORCHELASTIC_RUN_ID") &&
                                  variables.find("LOCAL_WORLD_SIZE") == "1";
    return variables.has("RANK") && variables.has("LOCAL_RANK") && !is_whole_replica;
}

/// The first that applies is used. Launchers nest, and a process inherits the variables of all of them, so those that
/// tend to be innermost come first.
inline constexpr Resolver resolver_order[] = {
    {Launcher::torchrun, started_by_torchrun, resolvers::from_torchrun},
    {Launcher::open_mpi, [](const Variables& v) { return v.has("OMPI_COMM_WORLD_RANK"); }, resolvers::from_open_mpi},
    {Launcher::cluster_spec, [](const Variables& v) { return v.has("CLUSTER_SPEC"); }, resolvers::from_cluster_spec},
    {Launcher::tf_config, [](const Variables& v) { return v.has("TF_CONFIG"); }, resolvers::from_tf_config},
    {Launcher::node_rank, [](const Variables& v) { return v.has("RANK"); }, resolvers::from_node_rank},
    {Launcher::pmi, resolvers::started_by_pmi, resolvers::from_pmi},
    {Launcher::slurm, resolvers::in_slurm_step, resolvers::from_slurm},
    {Launcher::kubernetes, [](const Variables& v) { return v.has("JOB_COMPLETION_INDEX"); },
     resolvers::from_kubernetes},
};

/// Before a process takes itself for a lone chief, no variable may hint that it has peers.
inline void refuse_half_a_launcher(const Environment& environment) {
    const Variables variables{environment};
    for (const char* name : {"CLUSTER_SPEC", "TF_CONFIG", "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID",
                             "JOB_COMPLETION_INDEX"}) {
        if (environment.contains(name) && !variables.has(name)) {
            throw InvalidEnvironment{std::string{name} + " is set, but empty"};
        }
    }
    struct Hint {
        const char* name;
        const char* when_alone;
        const char* missing;
    };
    for (const Hint& hint :
         {Hint{"WORLD_SIZE", "1", "RANK"}, Hint{"LOCAL_RANK", "0", "RANK"}, Hint{"PMI_SIZE", "1", "PMI_RANK"},
          Hint{"OMPI_COMM_WORLD_SIZE", "1", "OMPI_COMM_WORLD_RANK"}, Hint{"PMIX_RANK", "0", "PMI_SIZE"}}) {
        const std::string value = variables.find(hint.name).value_or(hint.when_alone);
        if (value != hint.when_alone) {
            throw InvalidEnvironment{std::string{hint.name} + " is " + value + ", but " + hint.missing + " is not set"};
        }
    }
}

inline Launcher launcher_named(const std::string& name) {
    const auto* const found = std::find(std::begin(launcher_names), std::end(launcher_names), name);
    if (found != std::end(launcher_names)) return static_cast<Launcher>(found - std::begin(launcher_names));
    throw InvalidEnvironment{"TRAINSPEC_LAUNCHER cannot be " + name +
                             hint(name, {std::begin(launcher_names), std::end(launcher_names)})};
}

inline Launcher detect_launcher(const Environment& environment) {
    const Variables variables{environment};
    if (const std::optional<std::string> name = variables.find("TRAINSPEC_LAUNCHER")) return launcher_named(*name);
    for (const Resolver& resolver : resolver_order) {
        if (resolver.applies(variables)) return resolver.launcher;
    }
    refuse_half_a_launcher(environment);
    return Launcher::none;
}

inline Position resolve(Launcher launcher, const Environment& environment) {
    const Variables variables{environment};
    const auto* const found = std::find_if(std::begin(resolver_order), std::end(resolver_order),
                                           [&](const Resolver& r) { return r.launcher == launcher; });
    Position at;
    if (found != std::end(resolver_order)) {
        at = found->resolve(variables);
    } else {
        at.leader = variables.leader("127.0.0.1");
    }
    at.launcher = launcher;
    return at;
}

inline Task find_task(Launcher launcher, const Environment& environment = this_environment()) {
    return Task{resolve(launcher, job_environment(environment))};
}

inline Task find_task(const Environment& environment = this_environment()) {
    return find_task(detect_launcher(job_environment(environment)), environment);
}

}  // namespace trainspec::detail
