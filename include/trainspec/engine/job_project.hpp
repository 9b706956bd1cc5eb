#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/digests.hpp>
#include <trainspec/engine/job_records.hpp>
#include <trainspec/workspace/copy.hpp>
#include <trainspec/workspace/mentions.hpp>

namespace trainspec::detail {

/// Remembers which of a project's untracked files were made by jobs. Those are results: they are not part of a job's
/// identity, and no trial starts with them. The list is a cache, and without it every file counts as the user's.
class WrittenFiles {
public:
    WrittenFiles(const JobRecords& records, const workspace::Project& project)
        : file_{records.outermost().root() / "projects" / Sha256{}.add(project.root().native()).hex().substr(0, 32)} {}

    /// Notes a job that may write into the project, by the folder of its record.
    void expect(const fs::path& job) const {
        make_folders(file_.parent_path());
        try_append(file_, job_tag + job.native() + '\0');
    }

    /// Decides for each file that is new since the last call, and returns all that jobs have made.
    [[nodiscard]] workspace::Paths among(const workspace::ProjectFiles& listed) const {
        const workspace::Paths old = workspace::read_paths(file_);
        workspace::Paths rows;
        std::vector<Writer> writers;
        workspace::Paths folders_of_the_user;
        for (const fs::path& row : old) {
            const fs::path path = row.native().substr(1);
            if (row.native()[0] == user_tag) folders_of_the_user.insert(path.parent_path());
            if (row.native()[0] == job_tag && !writers.emplace_back(Writer::of(path)).is_done) rows.insert(row);
        }
        workspace::Paths written;
        for (const auto& [path, is_tracked] : listed.files()) {
            if (is_tracked) continue;
            const bool is_in_new_folder = !folders_of_the_user.contains(fs::path{path}.parent_path());
            const auto has_made = [&, &path = path](const Writer& job) { return job.has_made(path, is_in_new_folder); };
            const bool is_written =
                !old.contains(user_tag + path) &&
                (old.contains(written_tag + path) || std::any_of(writers.begin(), writers.end(), has_made));
            rows.insert((is_written ? written_tag : user_tag) + path);
            if (is_written) written.insert(path);
        }
        if (rows != old && listed.is_complete()) {
            make_folders(file_.parent_path());
            write_file(file_, workspace::zero_terminated(rows));
        }
        return written;
    }

private:
    static constexpr char job_tag = 'j';
    static constexpr char user_tag = 'u';
    static constexpr char written_tag = 'w';

    struct Writer {
        bool is_done = true;
        workspace::Paths listed = {};  ///< Of a job that ran in a copy.
        /// When a job ran in the working folder itself.
        std::optional<std::pair<fs::file_time_type, fs::file_time_type>> span = {};

        static Writer of(const fs::path& folder) {
            try {
                const Record record = JobRecords{folder.parent_path().parent_path()}.load(folder.filename());
                const workspace::Home home{folder};
                if (home.exists()) return {record.status.finished() && !home.is_unfinished(), home.written()};
                const auto start = std::chrono::file_clock::from_sys(parse_timestamp(record.created).value_or(Time{}));
                const fs::file_time_type end =
                    record.status.finished() ? fs::last_write_time(folder / "record.json") : fs::file_time_type::max();
                return {record.status.finished(), {}, std::pair{start - std::chrono::seconds{1}, end}};
            } catch (const std::runtime_error&) {
                return {!fs::exists(folder)};
            }
        }

        /// People add source and configuration while a job runs. So a file of that time counts only if it is data,
        /// JSON, or configuration in a folder that has none of the user's files.
        [[nodiscard]] bool has_made(const fs::path& path, bool is_in_new_folder) const {
            if (!span) return listed.contains(path);
            std::error_code absent;
            const fs::file_time_type time = fs::last_write_time(path, absent);
            if (time < span->first || time > span->second) return false;
            if (workspace::is_source(path)) return is_in_new_folder && is_in_an_output_folder(path);
            return is_in_new_folder || !workspace::is_config(path) || path.extension() == ".json";
        }

        static bool is_in_an_output_folder(fs::path path) {
            while (path.has_relative_path()) {
                path = path.parent_path();
                if (workspace::has_entry(path, images::output_marker)) return true;
            }
            return false;
        }
    };

    fs::path file_;
};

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
            const SecretReference place = parse_secret_reference(secret.value);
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
