#pragma once

#include <string>

#include <trainspec/format/yaml_text.hpp>
#include <trainspec/platform/azure_ml/rules.hpp>

namespace trainspec::detail::azure_ml {

/// Throws `InvalidSpec` if the job breaks a rule.
inline std::string render(const Job& job) {
    const Settings settings = settings_of(job);
    throw_errors(check(job, settings));
    return to_yaml(request(job, settings));
}

}  // namespace trainspec::detail::azure_ml
