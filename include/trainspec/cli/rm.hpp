#pragma once

#include <fmt/format.h>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <trainspec/cli/list.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/tune/removal.hpp>

namespace trainspec::detail::cli {

inline int print_removals(const std::vector<Removal>& removals, bool is_dry, bool were_named, const Console& console) {
    Json all = Json::array();
    std::uint64_t total = 0;
    int status = exit_success;
    for (const auto& [id, bytes, kept_because] : removals) {
        all.push_back({{"id", id},
                       {"bytes", bytes},
                       {"removed", kept_because.empty() && !is_dry},
                       {"kept_because", kept_because.empty() ? Json{} : Json(kept_because)}});
        total += bytes;
        if (!kept_because.empty()) {
            console.note(fmt::format("{} is kept: {}", id, kept_because));
            status = were_named ? exit_failure : status;
        } else if (!console.json) {
            console.out.write(fmt::format("{} {} ({})\n", is_dry ? "would remove" : "removed", id, format_size(bytes)));
        }
    }
    console.out.write(console.json
                          ? to_text(all)
                          : fmt::format("{} {}\n", is_dry ? "this would free" : "this has freed", format_size(total)));
    return status;
}

inline Action define_rm(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto filter = std::make_shared<FilterFlags>();
    const auto how = std::make_shared<RemovalOptions>();
    flags.add_flag("--dry-run", how->is_dry, "Only show what would be removed");
    flags.add_flag("--outputs", how->outputs, "Also remove outputs of which there is no other copy");
    filter->add_to(flags);
    return [filter, how, named = add_job_ids(flags, "Finished jobs, or sweeps with their trials", false)](
               const Invocation& invocation) {
        const Console& console = invocation.console;
        if (named->empty() != filter->are_given())
            throw UsageError{"rm takes either ids or filters, such as --older-than 30d"};
        std::vector<std::string> ids = *named;
        for (const Record& record : named->empty() ? filter->records(console) : std::vector<Record>{})
            ids.push_back(record.id);
        return print_removals(JobRemover{*how, console.monitor()}.remove(ids), how->is_dry, !named->empty(), console);
    };
}

inline constexpr Verb rm_verb{"rm", "Forget finished jobs, and free what is kept for them", false, define_rm};

}  // namespace trainspec::detail::cli
