#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/flags.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/platform/driver.hpp>
#include <trainspec/platform/job_list.hpp>
#include <trainspec/platform/on_end.hpp>

namespace trainspec::detail::cli {

inline std::string job_table(const std::vector<Record>& records, const Stream& out) {
    std::size_t width = 2;
    for (const Record& record : records) width = std::max(width, record.id.size());
    std::string text =
        fmt::format("{:{}}  {:9}  {:10}  {:19}  {}\n", "ID", width, "STATE", "PLATFORM", "CREATED (UTC)", "NAME");
    for (const Record& record : records) {
        std::string created = record.created.substr(0, 19);
        std::replace(created.begin(), created.end(), 'T', ' ');
        std::string padding(9 - to_string(record.status.state).size(), ' ');
        if (record.sight == Sight::hidden) padding.replace(0, 1, "?");
        text += fmt::format("{:{}}  {}{}  {:10}  {:19}  {}\n", record.id, width, describe(record.status.state, out),
                            padding, shown_platform(record), created, record.name);
    }
    return text;
}

/// Elsewhere a bare number is seconds, but whoever types `rm --older-than 30` means days.
inline std::chrono::seconds age_flag(std::string_view flag, const std::string& text) {
    const std::chrono::milliseconds age = duration_flag(flag, text);
    if (!is_letter(text.back()))
        throw UsageError{fmt::format("{0} needs a unit: write {1}d for days, or {1}h, {1}m or {1}s", flag, text)};
    return std::chrono::ceil<std::chrono::seconds>(age);
}

/// The flags that choose among jobs.
class FilterFlags {
public:
    void add_to(CLI::App& flags) {
        add_repeated(flags, "--state", states_, "STATE",
                     "Only jobs that are queued, running, succeeded, failed or cancelled");
        flags.add_option("--on,--platform", filter_.platform, "Only jobs on this platform")
            ->check(CLI::IsMember(platform_names()))
            ->type_name("NAME");
        flags.add_option("--name", filter_.name, "Only jobs of this name, in which * stands for any text")
            ->type_name("NAME");
        add_repeated(flags, "--label", labels_, "K=V", "Only jobs with this label");
        add_single(flags, "--newer-than", newer_than_, "TIME",
                   "Only jobs that were submitted within this time, such as 2d");
        add_single(flags, "--older-than", older_than_, "TIME", "Only jobs that were submitted longer ago, such as 30d");
    }

    [[nodiscard]] bool are_given() const {
        return !states_.empty() || !labels_.empty() || !filter_.platform.empty() || !filter_.name.empty() ||
               newer_than_ || older_than_;
    }

    [[nodiscard]] std::vector<Record> records(const Console& console) const {
        JobFilter filter = filter_;
        for (const std::string& list : states_) {
            for (const std::string_view state : split(list, ','))
                filter.states.push_back(choice_flag<State>("--state", std::string{state}, state_names));
        }
        for (const std::string& label : labels_) filter.labels.emplace(split_pair("--label", label));
        if (newer_than_) filter.newer_than = age_flag("--newer-than", *newer_than_);
        if (older_than_) filter.older_than = age_flag("--older-than", *older_than_);
        return current_records(filter, console.monitor(),
                               [&console](std::string_view complaint) { console.warning(complaint); });
    }

private:
    JobFilter filter_;
    std::vector<std::string> states_;
    std::vector<std::string> labels_;
    std::optional<std::string> newer_than_;
    std::optional<std::string> older_than_;
};

inline Action define_list(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto filter = std::make_shared<FilterFlags>();
    filter->add_to(flags);
    return [filter](const Invocation& invocation) {
        const Console& console = invocation.console;
        const std::vector<Record> records = filter->records(console);
        const JobRecords stored;
        std::set<std::string> told;
        Json all = Json::array();
        for (const Record& record : records) {
            EndNotice{stored, record.id}.take_up();
            if (record.sight == Sight::hidden && told.insert(record.why_hidden).second)
                console.warning("a state with ? is the one that was last stored: " + record.why_hidden);
            if (console.json) all.push_back(summary(record));
        }
        if (console.json) {
            console.out.write(to_text(all));
        } else if (records.empty()) {
            console.note(filter->are_given() ? "no job matches" : "there are no jobs yet");
        } else {
            console.out.write(job_table(records, console.out));
        }
        return exit_success;
    };
}

inline constexpr Verb list_verb{"list", "Print jobs, newest first", false, define_list};

}  // namespace trainspec::detail::cli
