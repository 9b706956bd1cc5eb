#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/engine/status.hpp>
#include <trainspec/spec/findings.hpp>
#include <trainspec/spec/job.hpp>
#include <trainspec/spec/platform.hpp>

// What the functions of run.hpp take and give, beside a job's status.

namespace trainspec {

/// How `rerun` changes a job.
struct RerunOptions {
    std::function<Job(const Job& earlier)> change = nullptr;
    Platform platform = {};  ///< By default, the one on which it ran last.
    bool resume = false;     ///< Go on from the earlier job's checkpoints, in its output folder.
    bool new_code = false;   ///< Run the code as it is now, and not as it was then.
};

/// Which jobs to list. A job must match every member that is set.
struct JobFilter {
    std::vector<State> states = {};
    std::string platform = {};
    std::string name = {};  ///< `*` and `?` stand for any text and any character, as in a shell.
    std::map<std::string, std::string> labels = {};
    std::optional<std::chrono::seconds> newer_than = {};  ///< By the time of the submit.
    std::optional<std::chrono::seconds> older_than = {};
};

/// What became of one job or sweep that was to be removed.
struct Removal {
    std::string id;
    std::uint64_t bytes = 0;        ///< What removing it frees, here and on its hosts.
    std::string kept_because = {};  ///< Empty if it was removed.
};

/// How `remove_jobs` goes about it.
struct RemovalOptions {
    bool is_dry = false;   ///< Only tell what would be done.
    bool outputs = false;  ///< Also remove outputs of which there is no other copy.
};

/// The folders of this machine that stand in for storage in a rehearsal, by a bucket's URI or the name of a volume
/// claim, an NFS mount point or a host path. Storage that has none here starts as an empty folder beside the job's
/// record.
using StandIns = std::map<std::string, std::filesystem::path>;

/// Something that a platform has told, and that would stop a job or could not be checked.
struct OnlineProblem {
    Severity severity = Severity::error;
    std::string rule;  ///< A stable id, such as `online-quota`.
    std::string message;
    std::string cure;
};

/// What `check_online` has found.
struct OnlineReport {
    std::vector<OnlineProblem> problems = {};
    std::vector<std::string> notes = {};  ///< What else the platform has told, such as when the job would start.

    /// True if nothing is known that would stop the job. There may be warnings.
    [[nodiscard]] bool ok() const {
        return std::none_of(problems.begin(), problems.end(),
                            [](const OnlineProblem& one) { return one.severity == Severity::error; });
    }

    /// True if some problem has the rule with this id.
    [[nodiscard]] bool has(std::string_view rule) const {
        return std::any_of(problems.begin(), problems.end(),
                           [rule](const OnlineProblem& one) { return one.rule == rule; });
    }
};

/// Which cluster, hosts or account `site_from` reads. Each platform takes the members that mean something to it.
struct SiteQuery {
    std::string context = {};  ///< Which cluster, if its client knows several.
    std::vector<std::string> hosts = {};
    std::string project = {};
    std::string region = {};
    bool spot = false;  ///< Read the quotas for spot machines, in place of those for on-demand ones.
};

}  // namespace trainspec
