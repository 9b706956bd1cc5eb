#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/json.hpp>
#include <trainspec/platform/process_script.hpp>
#include <trainspec/platform/vertex/rules.hpp>
#include <trainspec/task/variables.hpp>

// What trainspec adds to a request, so that a replica is told on Vertex AI what it is told elsewhere.

namespace trainspec::detail::vertex {

/// Vertex AI expands `$(X)` in a variable's value. Doubling the dollars before a bracket keeps the text as it is.
inline std::string quote_value(std::string_view value) {
    if (value.find('$') == std::string_view::npos) return std::string{value};
    std::string quoted;
    std::size_t dollars = 0;
    for (const char c : value) {
        if (c == '(') quoted.append(dollars, '$');
        dollars = c == '$' ? dollars + 1 : 0;
        quoted += c;
    }
    return quoted;
}

/// The text that such a value stands for, if no variable is expanded in it.
inline std::string unquote_value(std::string_view quoted) {
    std::string value;
    std::size_t dollars = 0;
    for (const char c : quoted) {
        if (c == '(') value.resize(value.size() - dollars / 2);
        dollars = c == '$' ? dollars + 1 : 0;
        value += c;
    }
    return value;
}

/// Lists the variables that trainspec has added to a pool, so that a reader of the request can tell them from the
/// job's.
inline constexpr const char* added_variables = "TRAINSPEC_ADDED_VARIABLES";

/// Google documents only CLUSTER_SPEC, so a script takes the replica's index and the chief's address from there.
inline constexpr const char* read_replica_index =
    R"sh(trainspec_index=${CLUSTER_SPEC#*\"task\"}; trainspec_index=${trainspec_index#*\"index\"*:}
trainspec_index=${trainspec_index%%[!0-9 ]*}
)sh";
inline constexpr const char* read_chiefs_address =
    R"sh(trainspec_chief=${CLUSTER_SPEC#*\"cluster\"*\"workerpool0\"*\"}; trainspec_chief=${trainspec_chief%%\"*}
export MASTER_ADDR="${MASTER_ADDR:-${trainspec_chief%:*}}" MASTER_PORT="${MASTER_PORT:-${trainspec_chief##*:}}"
)sh";

/// Vertex AI tells a job of one replica of no leader.
inline LateVariables single_replica_leader(const Checked& shape) {
    if (running_replicas(shape) != 1) return {};
    return {{"MASTER_ADDR", "127.0.0.1", true}, {"MASTER_PORT", LateText::number(default_leader_port), true}};
}

/// The words that start a replica's several processes. There are none for a single process.
inline std::vector<std::string> starter_for(const Checked& shape, const Settings& settings, Role role) {
    if (settings.processes() == 1) return {};
    const LateText index = shape.replicas(role) == 1 ? LateText{"0"} : LateText::computed("trainspec_index");
    LateVariables variables = single_replica_leader(shape);
    append(variables,
           ReplicaStart{shape, settings, {role, index, LateText::variable("CLOUD_ML_JOB_ID")}}.process_variables(
               local_rank_in_script(settings)));
    const Hardware hardware = shape.hardware(role);
    return process_starter(settings, variables, hardware.accelerator,
                           hardware.chips == 0 ? hardware.accelerator_count : 0,
                           running_replicas(shape) == 1 ? "" : std::string{read_replica_index} + read_chiefs_address);
}

/// The variables that Vertex AI does not set by itself, unless a script sets them.
inline LateVariables missing_variables(const Checked& shape, const Settings& settings, Role role) {
    LateVariables all{{"PYTHONUNBUFFERED", "1"}};
    // The hosts of a TPU slice share one container's description, and Vertex AI tells them apart.
    if (settings.processes() != 1 || shape.hardware(role).hosts > 1) return all;
    ReplicaPlace place{role, "0", LateText::variable("CLOUD_ML_JOB_ID")};
    if (shape.replicas(role) != 1) place.node_rank = LateText::variable("RANK");
    append(all, single_replica_leader(shape));
    append(all, ReplicaStart{shape, settings, place}.process_variables("0"));
    std::erase_if(all, [&shape](const LateVariable& one) {
        // Vertex AI takes no empty value.
        return one.value.empty() || (running_replicas(shape) != 1 && (one.name == "RANK" || one.name == "WORLD_SIZE"));
    });
    return all;
}

/// An element of a container's `env`. Braces would make a list of each pair first, which takes three times as long.
inline Json env_entry(std::string name, std::string value) {
    Json::object_t entry;
    entry.emplace("name", std::move(name));
    entry.emplace("value", std::move(value));
    return entry;
}

/// They go after the job's own and an overlay's, which win, and only if Vertex AI's limit leaves room for all.
inline void add_missing_variables(Json& program, LateVariables missing) {
    if (const auto given = program.find("env"); given != program.end()) {
        if (!given->is_array()) return;
        for (const Json& own : *given) {
            const std::string name = text_at(own, "/name");
            std::erase_if(missing, [&name](const LateVariable& one) { return one.name == name; });
        }
        if (given->size() + missing.size() + 1 > most_variables) return;
    }
    if (missing.empty()) return;
    Json& variables = program["env"];
    std::string names;
    for (LateVariable& variable : missing) {
        names.append(names.empty() ? "" : ",").append(variable.name);
        variables.push_back(env_entry(std::move(variable.name), variable.value.with_references(quote_value)));
    }
    variables.push_back(env_entry(added_variables, std::move(names)));
}

/// Takes them out of a pool's container or package again. Returns false if there were none.
inline bool remove_added_variables(Json& program) {
    const auto variables = program.find("env");
    if (variables == program.end() || !variables->is_array() || variables->empty() ||
        text_at(variables->back(), "/name") != added_variables)
        return false;
    const std::string names = fmt::format(",{},{},", text_at(variables->back(), "/value"), added_variables);
    while (!variables->empty() && names.find(',' + text_at(variables->back(), "/name") + ',') != std::string::npos) {
        variables->erase(variables->size() - 1);
    }
    if (variables->empty()) program.erase(variables);
    return true;
}

/// Calls `visit(program, position)` for the container or the Python package of each pool of a job spec.
template <class Visit>
void for_each_program(Json& spec, const Visit& visit) {
    const auto pools = spec.find("workerPoolSpecs");
    for (std::size_t position = 0; pools != spec.end() && pools->is_array() && position != pools->size(); ++position) {
        for (const char* kind : {"containerSpec", "pythonPackageSpec"}) {
            Json& pool = (*pools)[position];
            if (pool.contains(kind) && pool[kind].is_object()) visit(pool[kind], position);
        }
    }
}

}  // namespace trainspec::detail::vertex
