#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/engine/backend.hpp>

// A job that is sent later is sent as its submit would have sent it, whichever terminal picks it up.

namespace trainspec::detail {

/// Whether the variable chooses a job's programs, devices or account. No such variable holds a credential.
inline bool is_kept_variable(const std::string& name) {
    const auto matches = [&name](std::string_view patterns) {
        const std::vector<std::string_view> all = split(patterns, ' ');
        return std::any_of(all.begin(), all.end(), [&name](std::string_view pattern) {
            return ::fnmatch(std::string{pattern}.c_str(), name.c_str(), 0) == 0;
        });
    };
    const std::vector<const Backend*>& backends = included<Backend>();
    return matches(
               "PATH LD_LIBRARY_PATH PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV "
               "*_VISIBLE_DEVICES DOCKER_CONFIG REGISTRY_AUTH_FILE") ||
           std::any_of(backends.begin(), backends.end(),
                       [&](const Backend* backend) { return matches(backend->kept_variables); });
}

/// Throws if the platform cannot be reached, or if nobody is logged in.
inline std::string present_account(const Candidate& candidate, const Monitor& monitor) {
    return backend_of(candidate.platform).connect(JobRecords{})->account(candidate.job, monitor);
}

/// An account that cannot be found out now is left empty, and is not checked later.
inline SubmitContext present_context(const std::vector<Candidate>& candidates, const Monitor& monitor) {
    SubmitContext context{this_environment()};
    std::erase_if(context.variables, [](const auto& variable) { return !is_kept_variable(variable.first); });
    for (const Candidate& candidate : candidates) {
        try {
            context.accounts.push_back(present_account(candidate, monitor));
        } catch (const PlatformError&) {
            context.accounts.emplace_back();
        } catch (const InvalidSpec&) {
            context.accounts.emplace_back();
        }
    }
    return context;
}

/// This process's variables, with the kept ones as they were at the submit. A record of release 0.2 has no context.
inline Environment environment_in(const std::optional<SubmitContext>& context) {
    Environment environment = this_environment();
    if (!context) return environment;
    std::erase_if(environment, [](const auto& variable) { return is_kept_variable(variable.first); });
    for (const auto& [name, value] : context->variables) environment[name] = value;
    return environment;
}

/// For a process with no other thread.
inline void adopt_environment(const std::optional<SubmitContext>& context) {
    const Environment wanted = environment_in(context);
    for (const auto& [name, value] : this_environment()) {
        if (!wanted.contains(name)) ::unsetenv(name.c_str());
    }
    for (const auto& [name, value] : wanted) ::setenv(name.c_str(), value.c_str(), 1);
}

/// Why this process may not act for that candidate, or nothing if it may. It throws if the platform cannot be reached.
inline std::optional<std::string> account_mismatch(const std::optional<SubmitContext>& context,
                                                   const std::vector<Candidate>& candidates, std::size_t index,
                                                   const Monitor& monitor) {
    if (!context || index >= context->accounts.size() || context->accounts[index].empty()) return std::nullopt;
    const std::string submitted = "it was submitted under " + context->accounts[index];
    try {
        const std::string present = present_account(candidates[index], monitor);
        if (present == context->accounts[index]) return std::nullopt;
        return fmt::format("{}, and is not sent under {}", submitted, present);
    } catch (const PlatformError& error) {
        if (error.is_unreachable_now_()) throw;
        return fmt::format("{}, and now {}", submitted, error.what());
    } catch (const InvalidSpec& error) {
        return fmt::format("{}, and now {}", submitted, error.what());
    }
}

}  // namespace trainspec::detail
