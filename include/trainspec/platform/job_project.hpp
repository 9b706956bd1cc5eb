#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/written_files.hpp>
#include <trainspec/workspace/identity.hpp>

namespace trainspec::detail {

/// Whether the job is one of a sweep's.
inline bool is_a_trial(const Settings& settings) { return settings.sets_variable("CLOUD_ML_TRIAL_ID"); }

/// A job's project as it is just now. Nothing is read before it is needed, and nothing twice.
class JobProject {
public:
    /// The settings must outlive it. `excluded` is no part of the project.
    JobProject(const Settings& settings, JobRecords records, std::vector<fs::path> excluded)
        : settings_{settings}, records_{std::move(records)}, excluded_{std::move(excluded)} {}

    [[nodiscard]] const workspace::Project& project() {
        if (!project_) project_.emplace(settings_);
        return *project_;
    }

    /// The untracked files that earlier jobs have made, less the configuration that this job names.
    [[nodiscard]] const workspace::Paths& written() {
        list(usual_limit);
        return written_;
    }

    /// See `workspace::code_digest`.
    [[nodiscard]] std::string digest() {
        list(usual_limit);
        return workspace::code_digest(project(), settings_, *listed_, written_);
    }

    /// Throws `InvalidSpec` if the project is too large.
    workspace::Snapshot take_snapshot(const fs::path& folder, const Monitor& monitor) {
        return take(folder, usual_limit, monitor);
    }

    /// A job that runs in the working folder keeps a snapshot only for `rerun`, so a large project gets none.
    void keep_for_rerun(const fs::path& folder, const Monitor& monitor) {
        try {
            take(folder, {10'000, std::uint64_t{256} << 20U}, monitor);
        } catch (const Interrupted&) {
            throw;
        } catch (const std::exception&) {
            std::error_code ignored;
            fs::remove_all(folder, ignored);
        }
    }

    /// Notes a job that is about to write into the project, by the folder of its record.
    void expect_writes_of(const fs::path& job) { WrittenFiles{records_, project()}.expect(job); }

private:
    struct Limit {
        std::size_t files;
        std::uint64_t bytes;
    };
    static constexpr Limit usual_limit{50'000, std::uint64_t{1} << 30U};

    void list(Limit limit) {
        if (listed_ && listed_->is_complete()) return;
        workspace::Paths excluded{workspace::resolved(records_.outermost().root())};
        for (const fs::path& path : excluded_) excluded.insert(workspace::resolved(project().folder() / path));
        for (const NamedText& secret : settings_.secrets) {
            const SecretPlace place = place_of_secret(secret.value);
            if (place.is_in(secret_in_file)) excluded.insert(workspace::resolved(project().folder() / place.name));
        }
        listed_.emplace(workspace::files_to_copy(project(), settings_, std::move(excluded), limit.files));
        if (project().is_commit()) return;
        written_ = WrittenFiles{records_, project()}.among(*listed_);
        const workspace::Mentions mentions{project(), settings_};
        for (const fs::path& path : mentions.paths()) {
            // A JSON file that a job both names and has made is its report.
            if (workspace::is_config(path) && path.extension() != ".json") written_.erase(path);
        }
        if (is_a_trial(settings_)) add_older_outputs(mentions);
    }

    /// A run that trainspec knows nothing of may have left checkpoints too, and every trial would resume from them.
    void add_older_outputs(const workspace::Mentions& mentions) {
        constexpr std::string_view usual_names =
            " out output outputs ckpt ckpts checkpoint checkpoints runs results logs lightning_logs wandb ";
        for (const auto& [name, is_tracked] : listed_->files()) {
            const fs::path path = name;
            const fs::path top = *path.lexically_relative(project().folder()).begin();
            const bool is_usual = usual_names.find(' ' + top.native() + ' ') != std::string_view::npos &&
                                  !mentions.paths().contains(path) &&
                                  !mentions.paths().contains(project().folder() / top);
            if (!is_tracked && !workspace::is_source(path) && (is_usual || mentions.is_output(path)))
                written_.insert(path);
        }
    }

    workspace::Snapshot take(const fs::path& folder, Limit limit, const Monitor& monitor) {
        list(limit);
        if (!listed_->is_complete()) {
            workspace::refuse_copy(
                fmt::format("{} has over {} files, which are too many to copy; name its data in "
                            ".gitignore",
                            shown(project().root().native()), limit.files));
        }
        return workspace::Snapshot::take(project(), {project(), settings_, *listed_, written_}, folder, limit.bytes,
                                         monitor);
    }

    const Settings& settings_;
    JobRecords records_;
    std::vector<fs::path> excluded_;
    std::optional<workspace::Project> project_;
    std::optional<workspace::ProjectFiles> listed_;
    workspace::Paths written_;
};

}  // namespace trainspec::detail
