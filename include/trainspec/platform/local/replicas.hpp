#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/ports.hpp>
#include <trainspec/image/program.hpp>
#include <trainspec/platform/replica_variables.hpp>
#include <trainspec/spec/settings.hpp>
#include <trainspec/task/process_environment.hpp>

// Gives each replica the variables that Vertex AI would.
namespace trainspec::detail::local {

struct Replica {
    Role role{};
    int index = 0;
    int rank = 0;
    int port = 0;

    [[nodiscard]] std::string name() const { return fmt::format("{}-{}", to_string(role), index); }
};

/// A job's replicas in the order of their ranks, each with a free port.
inline std::vector<Replica> make_replicas(const Checked& shape) {
    std::vector<Replica> replicas;
    for (const Role role : running_roles) {
        for (int index = 0; index != shape.replicas(role); ++index) {
            replicas.push_back({role, index, static_cast<int>(replicas.size())});
        }
    }
    const std::vector<int> ports = free_ports(replicas.size());
    for (std::size_t i = 0; i != ports.size(); ++i) replicas[i].port = ports[i];
    return replicas;
}

class ReplicaEnvironments {
public:
    ReplicaEnvironments(const std::vector<Replica>& replicas, const Settings& settings, const std::string& id,
                        const fs::path& output, Environment inherited, const std::vector<NamedText>& secrets)
        : shared_{std::move(inherited)}, own_{settings.env}, id_{id}, alone_{replicas.size() == 1} {
        own_.insert(own_.end(), secrets.begin(), secrets.end());
        for (const char* name : inherited_rank_variables) shared_.erase(name);
        for (const auto& [name, path, uri] : settings.datasets) {
            shared_[dataset_variable(name)] = path.empty() ? uri : (images::working_folder(settings) / path).string();
        }
        shared_.emplace("PYTHONUNBUFFERED", "1");  // Through a pipe, Python would hold its output back.

        std::map<Role, std::string> addresses;
        for (const Replica& replica : replicas) {
            addresses[replica.role] += fmt::format(",\"{}:{}\"", host, replica.port);
            if (replica.role == Role::chief || replica.role == Role::worker) ++trainers_;
        }
        for (const auto& [role, list] : addresses) cluster_.add(role, list.substr(1));
        shared_["WORLD_SIZE"] = std::to_string(trainers_);
        shared_["MASTER_ADDR"] = host;
        shared_["MASTER_PORT"] = std::to_string(replicas.front().port);
        shared_["CLOUD_ML_JOB_ID"] = id;
        for (const OutputFolder& folder : output_folders) shared_[folder.variable] = output / folder.name;
    }

    /// A variable that the job sets itself wins.
    [[nodiscard]] Environment of(const Replica& replica) const {
        Environment variables = shared_;
        variables["RANK"] = std::to_string(replica.rank);
        variables["CLUSTER_SPEC"] = cluster_.cluster_spec(replica.role, std::to_string(replica.index));
        if (!alone_) variables["TF_CONFIG"] = cluster_.tf_config(replica.role, std::to_string(replica.index), id_);
        for (const auto& [name, value] : own_) variables[name] = value;
        return variables;
    }

    /// The same for one of the replica's `count` processes. All replicas share this machine's GPUs.
    [[nodiscard]] Environment of(const Replica& replica, int local_rank, int count) const {
        const Environment variables = of(replica);
        Position node;
        node.set_rank(replica.rank, trainers_);
        node.count_as_nodes();
        Environment own = process_environment(variables, node, local_rank, count);
        if (const auto gpu = gpu_for(variables, replica.rank * count + local_rank)) own["CUDA_VISIBLE_DEVICES"] = *gpu;
        return own;
    }

private:
    static constexpr const char* host = "127.0.0.1";

    Environment shared_;
    std::vector<NamedText> own_;
    std::string id_;
    bool alone_;
    int trainers_ = 0;
    ClusterDescription cluster_;
};

}  // namespace trainspec::detail::local
