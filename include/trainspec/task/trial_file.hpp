#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/task/metric_lines.hpp>
#include <trainspec/task/write_lock.hpp>

namespace trainspec::detail {

/// A trial's reports for its search, in the format of the `hypertune` package.
///
/// Like that package, it keeps the last 100 reports. It also keeps the last report of each other metric, since the
/// objective may be reported far more rarely than the loss, or by the evaluator.
class TrialFile {
public:
    /// The trial's id is a JSON string.
    TrialFile(fs::path path, const std::string& quoted_trial)
        : path_{std::move(path)}, ending_{R"(,"trial":)" + quoted_trial + '}'} {}

    void add(const std::string& quoted_name, const MetricValue& metric) {
        if (lines_.size() == most_lines) {
            displaced_.insert_or_assign(std::string{name_in(lines_.front())}, lines_.front());
            lines_.pop_front();
        }
        std::string& line = lines_.emplace_back('{' + quoted_name + ":\"");
        append_number(line, metric.value);
        line.append(after_value).append(R"("","global_step":")");
        append_number(line, metric.step);
        line += R"(","timestamp":)";
        append_number(line, metric.time);
        line += ending_;
        is_behind_ = true;
    }

    /// Writes the file if a report has come since the last write. Throws `std::system_error`.
    void flush() {
        if (!is_behind_) return;
        make_folders(path_.parent_path());
        // It is rewritten in place, since the file may be mounted by itself.
        const Descriptor file = open_file(path_, O_RDWR | O_CREAT);
        const WriteLock lock{file.get()};
        const std::string text = merged_with(read_all(file.get(), path_.native(), std::size_t{1} << 20U));
        if (::lseek(file.get(), 0, SEEK_SET) != 0) throw_errno("cannot write ", path_.native());
        write_all(file.get(), text, path_.native());
        if (::ftruncate(file.get(), std::ssize(text)) != 0) throw_errno("cannot write ", path_.native());
        displaced_.clear();
        is_behind_ = false;
    }

    /// Drops the reports in memory. Those in the file stay.
    void forget_reports() {
        lines_.clear();
        displaced_.clear();
        is_behind_ = false;
    }

private:
    static constexpr std::size_t most_lines = 100;
    static constexpr std::string_view after_value = R"(","checkpoint_path":)";

    static std::string_view name_in(std::string_view line) {
        return line.substr(0, line.rfind(":\"", line.rfind(after_value)));
    }

    [[nodiscard]] std::string merged_with(std::string_view stored) const {
        std::map<std::string_view, std::string_view> others;
        for (const std::string_view line : split(stored, '\n')) {
            // The default path is the same for all trials on a machine.
            if (line.ends_with(ending_)) others[name_in(line)] = line;
        }
        for (const auto& [name, line] : displaced_) others[name] = line;
        for (const std::string& line : lines_) others.erase(name_in(line));
        std::string text;
        for (const auto& [name, line] : others) text.append(line) += '\n';
        for (const std::string& line : lines_) text.append(line) += '\n';
        return text;
    }

    fs::path path_;
    std::string ending_;
    std::deque<std::string> lines_;
    std::map<std::string, std::string> displaced_;  ///< These have left `lines_` since the last write.
    bool is_behind_ = false;
};

}  // namespace trainspec::detail
