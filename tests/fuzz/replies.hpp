#pragma once

// What clusters and services say of their nodes and jobs. JSON of the wrong shape may end in nlohmann_json's errors,
// which the command reports like any other.

#include <string>
#include <string_view>

#include <trainspec/run.hpp>

#include "expect.hpp"

namespace fuzz {

inline void expect_machine(const nlohmann::json& row) {
    expect(row.at("cpu_cores").get<int>() >= 0, "a count of cores is not negative");
    const int gpus = row.value("accelerator_count", 0);
    expect(gpus >= 0 && gpus <= trainspec::detail::most_gpus, "a count of GPUs is in range");
}

inline void json_replies(const nlohmann::json& json) {
    namespace detail = trainspec::detail;
    expect_machine(detail::kubernetes::machine_row(json));
    expect(detail::sagemaker::status_of(json, false).attempt >= 1, "attempts count from 1");
    static_cast<void>(detail::sagemaker::time_at(json, "TrainingEndTime"));
    const nlohmann::json spec = detail::sagemaker::cluster_spec_of(detail::JsonReader{json});
    const nlohmann::json& hosts = spec.at("cluster").at(spec.at("task").at("type").get<std::string>());
    expect(spec.at("task").at("index") < hosts.size(), "a host is one of its role's");
}

inline void replies(std::string_view text) {
    const trainspec::detail::slurm::Fields fields{text};
    expect_machine(trainspec::detail::slurm::machine_row(fields, fields));
    try {
        json_replies(trainspec::detail::parse_json(text));
    } catch (const trainspec::FormatError&) {
        return;
    } catch (const nlohmann::json::exception&) {
        return;
    }
}

}  // namespace fuzz
