#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/attempts.hpp>
#include <trainspec/platform/ssh/transfer.hpp>

namespace trainspec::detail::ssh {

/// The record of a job's last run, if that was on hosts.
inline std::optional<Record> run_on_hosts(const JobRecords& records, const std::string& id) {
    if (!records.has(id)) return std::nullopt;
    const Record record = records.load(id);
    if (record.platform == on::ssh.name) return record;
    if (record.platform != first_of_platform.name) return std::nullopt;
    const std::size_t attempts = Route::stored_in(record).attempts.size();
    return attempts == 0 ? std::nullopt : run_on_hosts(JobRecords{attempt_root(records.folder(id), attempts - 1)}, id);
}

/// What a job finds of earlier ones: the files of the job that it resumes, and those of the jobs that it waited for.
class Continuation {
public:
    explicit Continuation(const PendingJob& pending) : hosts_{hosts_of(pending.settings)} {
        const JobRecords records = pending.records.outermost();
        for (const std::string& id : pending.settings[option::after]) {
            const std::optional<Record> awaited = run_on_hosts(records, id);
            if (awaited && text_at(awaited->details, "/working_dir") == images::working_folder(pending.settings))
                awaited_.emplace_back(*awaited);
        }
        const std::optional<Record> previous = run_on_hosts(records, pending.previous);
        if (!previous) return;
        const std::vector<std::string> earlier = resumed_.emplace(*previous).host_names();
        is_asked_for_ = pending.settings[option::resume];
        if (!is_asked_for_ && std::find(hosts_.begin(), hosts_.end(), earlier[0]) == hosts_.end()) {
            resumed_.reset();
            return;
        }
        const auto rank = [&earlier](const std::string& host) {
            return std::find(earlier.begin(), earlier.end(), host);
        };
        std::stable_sort(hosts_.begin(), hosts_.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    }

    /// The job's hosts, with those first that have the checkpoints.
    [[nodiscard]] const std::vector<std::string>& hosts() const { return hosts_; }

    /// Throws a `ToolError` unless each replica is on the host that has its checkpoints.
    void expect_same_hosts(const std::vector<Assignment>& chosen) const {
        for (std::size_t i = 0; resumed_ && i != std::min(chosen.size(), resumed_->hosts.size()); ++i) {
            if (chosen[i].host == resumed_->hosts[i].host) continue;
            throw ToolError{fmt::format("{} has the checkpoints of {}'s {}, and cannot take the job just now",
                                        resumed_->hosts[i].host, resumed_->id, chosen[i].replica()),
                            false, SubmitFailure::no_capacity};
        }
    }

    /// `is_new` tells for each host whether its output folder had to be made.
    void expect_checkpoints(const Layout& layout, const std::vector<bool>& is_new) const {
        const bool is_gone_everywhere = std::find(is_new.begin(), is_new.end(), false) == is_new.end();
        if (!resumed_ || !is_new[0] || (is_gone_everywhere && !is_asked_for_)) return;
        throw ToolError{fmt::format("the job cannot resume from {}: {} has gone from {}", resumed_->id,
                                    layout.output(layout.hosts[0]), layout.hosts[0].host)};
    }

    void bring_files(const Layout& layout, const Monitor& monitor) const {
        for (std::size_t i = 0; layout.has_copy() && i != layout.hosts.size(); ++i) {
            if (resumed_ && i < resumed_->hosts.size())
                carry_over(*resumed_, resumed_->hosts[i], layout, layout.hosts[i], monitor);
            for (const Layout& awaited : awaited_)
                carry_over(awaited, awaited.hosts[0], layout, layout.hosts[i], monitor);
        }
    }

private:
    std::vector<std::string> hosts_;
    std::optional<Layout> resumed_;
    bool is_asked_for_ = false;
    std::vector<Layout> awaited_;
};

}  // namespace trainspec::detail::ssh
