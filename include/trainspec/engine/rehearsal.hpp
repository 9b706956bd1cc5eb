#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/engine/ending.hpp>
#include <trainspec/engine/requests.hpp>

namespace trainspec::detail {

struct Mount {
    fs::path source;
    std::string target;
    bool is_read_only = false;
};

/// One replica, as a platform would start it.
struct Container {
    std::string replica;
    Role role{};
    std::vector<std::string> host_names;  ///< The first is its own, and its peers reach it by any.
    std::string image;
    std::vector<std::string> command = {};  ///< Empty for the image's ENTRYPOINT.
    std::vector<std::string> args = {};
    Environment variables = {};
    std::vector<Mount> mounts = {};
    int gpus = 0;
    std::vector<std::string> capabilities = {};
    std::string working_dir = {};
    std::string user = {};
};

/// What a platform would do with a request.
struct Rehearsal {
    std::function<std::vector<Container>(int attempt)> containers;
    Ending ending;
    RetryRule retry;
    std::optional<std::chrono::seconds> timeout;
    std::chrono::seconds stop_grace;  ///< Between the stop signal and SIGKILL.
};

/// Finds the folder that stands in for each store.
class StandInFolders {
public:
    StandInFolders(StandIns given, fs::path spare) : given_{std::move(given)}, spare_{std::move(spare)} {
        for (auto& [name, folder] : given_) {
            if (!fs::exists(folder)) refuse("[rehearsal] a stand-in must exist; make the folder", folder.native());
            folder = fs::absolute(folder);
        }
    }

    [[nodiscard]] const StandIns& given() const { return given_; }

    [[nodiscard]] fs::path folder_for(const std::string& name) {
        used_.insert(name);
        if (const auto found = given_.find(name); found != given_.end()) return found->second;
        fs::path folder = (spare_ / fs::path{name}.relative_path()).lexically_normal();
        make_folders(folder);
        // The image's user may be anybody. The job's own folder keeps the other users of this machine out.
        fs::permissions(folder, fs::perms::all);
        return folder;
    }

    /// A misspelt name would leave the job with an empty folder, in silence.
    void refuse_unused() const {
        for (const auto& [name, folder] : given_) {
            if (!used_.contains(name))
                refuse(
                    "[rehearsal] the job mounts nothing of this name; name a bucket's URI, a volume claim, an NFS "
                    "mount "
                    "point or a host path",
                    name);
        }
    }

private:
    StandIns given_;
    fs::path spare_;
    std::set<std::string> used_;
};

/// What a platform is given to plan a rehearsal. All of it outlives the plan's use.
struct RehearsalRequest {
    const Job& job;
    const Settings& settings;
    std::string id;
    std::string image;
    StandInFolders& stand_ins;
};

/// Replaces each `$(NAME)` that is among the variables, and turns `$$` into `$`, as Kubernetes does.
inline std::string expand_references(std::string_view text, const Environment& variables) {
    std::string expanded;
    while (!text.empty()) {
        const std::size_t close = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
        const std::size_t size = close != std::string_view::npos ? close + 1 : text.starts_with("$$") ? 2 : 1;
        const auto known =
            close == std::string_view::npos ? variables.end() : variables.find(text.substr(2, close - 2));
        expanded += known != variables.end() ? std::string_view{known->second}
                                             : text.substr(0, text.starts_with("$$") ? 1 : size);
        text.remove_prefix(size);
    }
    return expanded;
}

}  // namespace trainspec::detail
