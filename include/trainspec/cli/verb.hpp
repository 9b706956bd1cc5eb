#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <trainspec/cli/job_text.hpp>
#include <trainspec/format/source_file.hpp>
#include <trainspec/spec/profile.hpp>

namespace trainspec::detail::cli {

/// What every verb is given.
struct Invocation {
    std::string program;
    std::span<const Profile> profiles;
    std::vector<std::string> command;  ///< What follows `--`.
    Console console;
    bool shows_all_flags = false;
    mutable std::optional<SourceFile> standard_input = {};  ///< Once it has been read.
};

/// Runs a verb once its flags are parsed, and returns the exit status.
using Action = std::function<int(const Invocation&)>;

/// Ends a verb whose problems are already printed.
struct Refused {
    int status;
};

struct Verb {
    const char* name;
    const char* summary;
    bool takes_command;
    Action (*define)(CLI::App& flags, const Invocation& invocation);
};

inline std::vector<std::string> platform_names() {
    std::vector<std::string> names;
    for (const Backend* backend : included_backends()) names.emplace_back(backend->platform.name);
    return names;
}

inline std::shared_ptr<std::string> add_job_id(CLI::App& flags) {
    auto id = std::make_shared<std::string>();
    flags.add_option("ID", *id, "The job's id, a unique start of that, or its name")->required()->type_name("");
    return id;
}

inline std::shared_ptr<std::vector<std::string>> add_job_ids(CLI::App& flags, const char* help,
                                                             bool are_required = true) {
    auto ids = std::make_shared<std::vector<std::string>>();
    const auto keep = [ids](const CLI::results_t& words) { return !(*ids = words).empty(); };
    flags.add_option("ID", keep, help)->expected(1, -1)->allow_extra_args()->required(are_required)->type_name("");
    return ids;
}

}  // namespace trainspec::detail::cli
