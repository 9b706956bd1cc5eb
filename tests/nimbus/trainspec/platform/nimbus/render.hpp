#pragma once

#include <trainspec/cloud/nimbus/options.hpp>
#include <trainspec/cloud/nimbus/sites.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/spec/job_rules.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::nimbus {

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_everywhere(job, settings, sites::nimbus);
    images::container_can_start(job, settings, "Nimbus", found);
    rules::options_mean_something(settings, "Nimbus", found);
    return found;
}

inline Json request(const Job& job, const Settings& settings) {
    Json body = {{"machine", job.cluster().hardware(Role::chief).machine_type},
                 {"image", settings.image},
                 {"argv", settings.argv()},
                 {"altitude", settings[option::altitude]},
                 {"env", Json::object()}};
    for (const auto& [name, value] : settings.env) body["env"][name] = value;
    return body;
}

}  // namespace trainspec::detail::nimbus
