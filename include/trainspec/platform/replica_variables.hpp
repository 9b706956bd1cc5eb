#pragma once

#include <string>
#include <vector>

#include <trainspec/detail/json.hpp>
#include <trainspec/spec/settings.hpp>

// Every platform tells a replica what Vertex AI would, so that a trainer need not know where it runs.

namespace trainspec::detail {

/// The roles that run the job's own program, in the order of their ranks.
inline constexpr Role running_roles[] = {Role::chief, Role::worker, Role::parameter_server, Role::evaluator};

/// The folders that Vertex AI names under a job's output folder.
struct OutputFolder {
    const char* variable;
    const char* name;
};
inline constexpr OutputFolder output_folders[] = {
    {"AIP_MODEL_DIR", "model/"}, {"AIP_CHECKPOINT_DIR", "checkpoints/"}, {"AIP_TENSORBOARD_LOG_DIR", "logs/"}};

/// A launcher may itself run inside a job, whose place in its cluster is not the new job's.
inline constexpr const char* inherited_rank_variables[] = {
    "TF_CONFIG",        "LOCAL_RANK",           "LOCAL_WORLD_SIZE",  "GROUP_RANK",
    "GROUP_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "TRAINSPEC_LAUNCHER"};

/// Writes CLUSTER_SPEC and TF_CONFIG. Indices are text, so that a scheduler's placeholder can stand for one.
class ClusterDescription {
public:
    /// `addresses` are the elements of a JSON list.
    void add(Role role, const std::string& addresses) {
        const auto append = [&addresses](std::string& members, const std::string& key) {
            members.append(members.empty() ? "\"" : ",\"").append(key).append("\":[").append(addresses).append("]");
        };
        append(pools_, pool_name(role));
        if (role != Role::evaluator) append(roles_, std::string{to_string(role)});
    }

    [[nodiscard]] std::string cluster_spec(Role role, const std::string& index) const {
        return describe(pools_, pool_name(role), index);
    }

    [[nodiscard]] std::string tf_config(Role role, const std::string& index, const std::string& id) const {
        return describe(roles_, std::string{to_string(role)}, index + R"(,"cloud":")" + id + '"');
    }

private:
    static std::string pool_name(Role role) { return "workerpool" + std::to_string(static_cast<int>(role)); }

    static std::string describe(const std::string& cluster, const std::string& type, const std::string& rest) {
        return R"({"cluster":{)" + cluster + R"(},"environment":"cloud","job":{},"task":{"type":")" + type +
               R"(","index":)" + rest + "}}";
    }

    std::string pools_;
    std::string roles_;
};

inline long long running_replicas(const Checked& shape) {
    long long count = 0;
    for (const Role role : running_roles) count += shape.replicas(role);
    return count;
}

}  // namespace trainspec::detail
