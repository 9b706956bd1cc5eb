#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <trainspec/detail/warn.hpp>
#include <trainspec/task/checkpoint_file.hpp>
#include <trainspec/task/job_environment.hpp>
#include <trainspec/task/resolve.hpp>

namespace trainspec::detail {

/// One rank's view of the sharded checkpoints in a folder. A step's shards are `shards-STEP/RANK-of-COUNT`.
///
/// The ranks do not talk here, so each must reach the same step from the files alone. A step counts once it has a shard
/// of every rank. A killed run may leave some, which a later run's must not complete, so each rank removes those before
/// it writes any.
class Shards {
public:
    explicit Shards(fs::path folder) : folder_{std::move(folder)} {
        const Task task = find_task();
        rank_ = task.rank();
        count_ = task.world_size();
        if (rank_ >= count_) throw std::logic_error{"only the ranks that train have shards"};
    }

    /// Passes this rank's shard of the latest whole step to `read`, and returns its header.
    [[nodiscard]] std::optional<CheckpointHeader> resume(const StateReader& read) {
        const std::vector<std::int64_t> steps = steps_in(folder_, prefix);
        const auto latest =
            std::find_if(steps.rbegin(), steps.rend(), [this](std::int64_t step) { return is_whole(step); });
        for (auto step = steps.rbegin(); step != latest; ++step) refuse_other_sizes(*step);
        if (latest == steps.rend()) refuse_to_start_afresh(steps);
        for (auto step = steps.rbegin(); step != latest; ++step) remove_leftovers(*step);
        if (latest == steps.rend()) return std::nullopt;

        const fs::path own = own_file(*latest);
        const std::optional<CheckpointHeader> header = header_if_present(own);
        has_step_ = header && read_checkpoint(own, *header, read);
        if (has_step_) return header;
        // Without the damaged shard no step would be whole, and the other ranks would take theirs for leftovers.
        if (whole_steps(*latest - 1).empty()) {
            throw FormatError{own.native() +
                              " is damaged, and no earlier step has a shard of every rank; restore it, "
                              "or move the shards away to start afresh"};
        }
        // Only this rank can see the damage, so going back to an earlier step now would mix two.
        fs::rename(own, folder_ / ("damaged-" + std::to_string(*latest) + '-' + own.filename().native()));
        throw FormatError{
            own.native() +
            " is damaged and has been set aside; start the job again, and all ranks go back to the step before"};
    }

    void save(CheckpointHeader header, const StateWriter& write) {
        header.run = run_;
        header.has_predecessor = has_step_ && first_saved_ != header.step;
        write_shard(header, write);
        has_step_ = true;
        if (!first_saved_) first_saved_ = header.step;
    }

    /// True if the step is not from before this process began to save.
    [[nodiscard]] bool has_saved(std::int64_t step) const { return first_saved_ && step >= *first_saved_; }

    /// The steps below that one which have this rank's shard, and lack another rank's.
    [[nodiscard]] std::vector<std::int64_t> own_partial_steps(std::int64_t end) const {
        std::vector<std::int64_t> steps = steps_in(folder_, prefix);
        std::erase_if(steps,
                      [&](std::int64_t step) { return step >= end || is_whole(step) || !fs::exists(own_file(step)); });
        return steps;
    }

    /// The steps up to that one which have a shard of every rank.
    [[nodiscard]] std::vector<std::int64_t> whole_steps(std::int64_t last) const {
        std::vector<std::int64_t> steps = steps_in(folder_, prefix);
        std::erase_if(steps, [&](std::int64_t step) { return step > last || !is_whole(step); });
        return steps;
    }

    /// The first rank's shard, by whose times all ranks decide alike which steps to keep.
    [[nodiscard]] fs::path first_file(std::int64_t step) const { return file(step, 0); }

    [[nodiscard]] fs::path own_file(std::int64_t step) const { return file(step, rank_); }

    /// The step's folder goes with its last shard.
    void remove_own(std::int64_t step) const {
        fs::remove(own_file(step));
        std::error_code not_empty;
        fs::remove(own_file(step).parent_path(), not_empty);
    }

    /// Several ranks may do this at once.
    void remove(std::int64_t step) const {
        std::error_code ignored;
        fs::remove_all(first_file(step).parent_path(), ignored);
    }

private:
    static constexpr const char* prefix = "shards-";

    static std::uint32_t this_run() {
        const Environment variables = job_environment();
        const std::optional<std::string> job = lookup(variables, "CLOUD_ML_JOB_ID");
        const std::optional<std::string> restarts = lookup(variables, "TRAINSPEC_RESTART_COUNT");
        if (!job || !restarts) return 0;
        return crc32c(*job + ' ' + *restarts + ' ' + lookup(variables, "TORCHELASTIC_RESTART_COUNT").value_or("") +
                      ' ' + lookup(variables, "SLURM_RESTART_COUNT").value_or(""));
    }

    [[nodiscard]] fs::path file(std::int64_t step, int rank) const {
        return folder_ / (prefix + std::to_string(step)) / (std::to_string(rank) + "-of-" + std::to_string(count_));
    }

    /// A shard gets its name only once it is written, so one listing tells.
    [[nodiscard]] std::vector<fs::path> files_of(std::int64_t step) const {
        std::error_code absent;
        return {fs::directory_iterator{first_file(step).parent_path(), absent}, fs::directory_iterator{}};
    }

    [[nodiscard]] bool is_whole(std::int64_t step) const {
        const std::vector<fs::path> files = files_of(step);
        return count_ == std::count_if(files.begin(), files.end(),
                                       [ending = "-of-" + std::to_string(count_)](const fs::path& one) {
                                           return one.native().ends_with(ending);
                                       });
    }

    /// Shards of another number of ranks may be whole, and are not this job's to remove.
    void refuse_other_sizes(std::int64_t step) const {
        for (const fs::path& one : files_of(step)) {
            const std::string name = one.filename();
            const std::size_t at = name.find("-of-");
            const int count =
                at == std::string::npos ? count_ : parse_number<int>(name.substr(at + 4)).value_or(count_);
            if (count == count_) continue;
            throw FormatError{one.parent_path().native() + " was saved by " + std::to_string(count) +
                              " ranks, and this job has " + std::to_string(count_) +
                              "; resume with as many, or move the shards away"};
        }
    }

    /// Each rank that is several steps ahead may remove the step's empty folder once, before this rank has a file in
    /// it.
    void write_shard(const CheckpointHeader& header, const StateWriter& write) const {
        bool has_begun = false;
        for (int tries = 1; !has_begun; ++tries) {
            try {
                make_folders(own_file(header.step).parent_path());
                write_checkpoint(own_file(header.step), header, [&](std::ostream& out) {
                    has_begun = true;
                    write(out);
                });
            } catch (const std::system_error& error) {
                if (has_begun || tries == count_ || error.code() != std::errc::no_such_file_or_directory) throw;
            }
        }
    }

    /// A quicker rank of this very run may have saved the step already, and its shard is no leftover.
    [[nodiscard]] bool is_leftover(const fs::path& shard, std::int64_t step) const {
        const std::string name = shard.filename();
        if (name.starts_with(own_file(step).filename().native())) return true;
        if (name.find(AtomicFile::draft_marker) != std::string::npos) return false;
        return run_ == 0 || header_if_present(shard).value_or(CheckpointHeader{}).run != run_;
    }

    /// Only a kill during the first save leaves no whole step. After a later save, shards are lost or on other hosts.
    void refuse_to_start_afresh(const std::vector<std::int64_t>& steps) const {
        for (const std::int64_t step : steps) {
            for (const fs::path& one : files_of(step)) {
                if (!is_leftover(one, step) || !header_if_present(one).value_or(CheckpointHeader{}).has_predecessor)
                    continue;
                throw FormatError{"no step in " + folder_.native() + " has the shards of all " +
                                  std::to_string(count_) +
                                  " ranks; if other hosts hold them, gather them in a folder that all ranks share, or "
                                  "move the shards away to start afresh"};
            }
        }
    }

    void remove_leftovers(std::int64_t step) const {
        for (const fs::path& one : files_of(step)) {
            if (is_leftover(one, step)) fs::remove(one);
        }
    }

    fs::path folder_;
    int rank_ = 0;
    int count_ = 1;
    std::uint32_t run_ = this_run();
    bool has_step_ = false;  ///< This process has resumed from a step, or has saved one.
    std::optional<std::int64_t> first_saved_;
};

}  // namespace trainspec::detail
