#pragma once

#include <fcntl.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include <trainspec/detail/files.hpp>
#include <trainspec/task/argument_values.hpp>
#include <trainspec/task/resolve.hpp>

namespace trainspec {

/// Tells a search how well this trial does. The last report of a metric counts. Every rank may call it: only the chief
/// writes. Outside a search it does nothing.
inline void report_metric(std::string_view name, double value, std::int64_t step = 0) {
    const std::optional<std::string> trial = detail::lookup("CLOUD_ML_TRIAL_ID");
    const std::optional<std::string> file = detail::lookup("CLOUD_ML_HP_METRIC_FILE");
    if ((!trial && !file) || !this_task().is_chief()) return;

    static std::mutex mutex;
    static std::deque<std::string> reports;
    const std::lock_guard lock{mutex};
    detail::Json report = {
        {"timestamp", std::chrono::duration<double>{std::chrono::system_clock::now().time_since_epoch()}.count()},
        {"trial", trial.value_or("0")},
        {"global_step", std::to_string(step)},
        {"checkpoint_path", ""}};
    report[std::string{name}] = detail::Codec<double>::to_word(value);
    reports.push_back(detail::to_text(report, -1));
    if (reports.size() > 100) reports.pop_front();

    std::string text;
    for (const std::string& line : reports) text += line;
    const std::filesystem::path path = std::filesystem::absolute(file.value_or("/tmp/hypertune/output.metrics"));
    detail::make_folders(path.parent_path());
    // In place, since the file may be mounted by itself.
    detail::write_all(detail::open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), text, path.native());
}

}  // namespace trainspec
