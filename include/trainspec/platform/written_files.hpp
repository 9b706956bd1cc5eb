#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <trainspec/detail/sha256.hpp>
#include <trainspec/platform/job_records.hpp>
#include <trainspec/workspace/copy.hpp>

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

}  // namespace trainspec::detail
