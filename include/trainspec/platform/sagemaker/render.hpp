#pragma once

#include <trainspec/platform/sagemaker/rules.hpp>

namespace trainspec::detail::sagemaker {

/// Throws `InvalidSpec` if the job breaks a rule.
inline std::string render(const Job& job) {
    const Settings settings = settings_of(job);
    throw_errors(check(job, settings));
    return to_text(request(job, settings));
}

}  // namespace trainspec::detail::sagemaker
