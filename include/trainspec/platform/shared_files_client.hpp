#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <trainspec/platform/job_copy.hpp>

namespace trainspec::detail {

/// What the clients have in common whose jobs see this machine's files: their code and their outputs are here.
class SharedFilesClient : public Client {
public:
    explicit SharedFilesClient(JobRecords records) : records_{std::move(records)} {}

    void keep_code(PendingJob& later, const fs::path& owner) override {
        if (needs_copy(later.settings))
            take_snapshot(later.project, owner, later.snapshot, is_a_trial(later.settings), later.options.monitor);
    }

    /// The note lies in the folder, so it goes when the user removes that, and other users see it.
    std::vector<OutputSite> output_sites(const Settings& settings, const Monitor& /*monitor*/) override {
        if (settings.output_dir.empty() || is_uri(settings.output_dir)) return {};
        const fs::path folder = workspace::resolved(images::working_folder(settings) / settings.output_dir);
        fs::path existing = folder;
        for (std::error_code ignored; !fs::exists(existing, ignored);) existing = existing.parent_path();
        // A cluster's nodes may have a folder that this machine cannot make.
        if (::access(existing.c_str(), W_OK) != 0) return {{folder, {}, [] { return false; }}};
        return {{folder, folder / images::output_marker, [folder] { return output_files_in(folder).empty(); }}};
    }

    bool fetch(const Record& record, const fs::path& folder, const Monitor& monitor) override {
        Delivery delivery{folder};
        const bool has_outputs =
            delivery.copy_all(record.details.value("mounts", output_place(record)), "output", monitor);
        const bool has_others = fetch_from_copy(
            records_.folder(record.id), workspace::resolved(text_at(record.origin, "/working_dir")), delivery, monitor);
        delivery.expect_whole(record.id);
        return has_outputs || has_others;
    }

    std::vector<OwnOutput> own_outputs(const Record& record, const Monitor& /*monitor*/) override {
        const fs::path folder = records_.folder(record.id);
        const workspace::Home home{folder};
        const std::string remark = home.finish();
        if (home.is_unfinished()) return {{"", 0, 0, remark, ""}};
        std::vector<OwnOutput> outputs;
        // A job that has waited for another has its output folder beside its outer record.
        const workspace::Paths places{folder / "output", records_.outermost().folder(record.id) / "output",
                                      folder / "mounts", home.kept_files()};
        for (const fs::path& place : places) {
            for (const fs::path& file : output_files_in(place)) {
                // A rehearsal also writes there what its platform would tell the containers.
                const bool is_told = place.filename() == "mounts" && file.parent_path().filename() == "config";
                if (!fs::is_symlink(file) && !is_told)
                    outputs.push_back({file.lexically_relative(place), fs::file_size(file), change_time(file), place,
                                       "working-folder"});
            }
        }
        return outputs;
    }

protected:
    [[nodiscard]] const JobRecords& records() const { return records_; }

    /// Whether a job that starts later runs in a copy of the project.
    [[nodiscard]] virtual bool needs_copy(const Settings& settings) const { return !settings[option::in_place]; }

private:
    JobRecords records_;
};

}  // namespace trainspec::detail
