#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/engine/comparison.hpp>
#include <trainspec/engine/metric_feed.hpp>
#include <trainspec/spec/command_kinds.hpp>

namespace trainspec::detail {

/// The command's words, with those of a shell's text in place of that text.
inline std::vector<std::string> words_of_command(const std::vector<std::string>& argv) {
    const std::optional<std::size_t> script = shell_script_in(argv);
    std::vector<std::string> words;
    for (std::size_t i = 0; i != argv.size(); ++i) {
        if (script && i + 1 == *script) continue;
        if (i != script) {
            words.push_back(argv[i]);
            continue;
        }
        for (const std::string_view word : split(argv[i], ' ')) {
            if (!word.empty()) words.emplace_back(word);
        }
    }
    return words;
}

/// Names each argument, so that jobs can be compared whatever the order and the spelling of their flags.
inline std::map<std::string, std::string> named_arguments(const Settings& settings) {
    std::map<std::string, std::string> named;
    const auto add = [&named](const std::string& name, const std::string& value) {
        const auto [known, is_new] = named.try_emplace(name, value);
        if (!is_new) known->second += ' ' + value;
    };
    const auto is_flag = [](const std::string& word) {
        return word.starts_with('-') && word.find_first_not_of('-') != std::string::npos && !read_real(word);
    };
    const std::vector<std::string> words = words_of_command(settings.argv());
    const auto is_value = [&](std::size_t i) {
        return i != words.size() && !is_flag(words[i]) && words[i].find('=') == std::string::npos &&
               !is_script(words[i]);
    };
    int position = 0;
    for (std::size_t i = 0; i != words.size(); ++i) {
        const std::string& word = words[i];
        const std::size_t start = is_flag(word) ? word.find_first_not_of('-') : 0;
        if (const std::size_t equals = word.find('='); equals != std::string::npos && equals > start) {
            add(word.substr(start, equals - start), word.substr(equals + 1));
        } else if (is_flag(word)) {
            if (!is_value(i + 1)) add(word.substr(start), "true");
            while (is_value(i + 1)) add(word.substr(start), words[++i]);
        } else {
            add(fmt::format("#{}", ++position), word);
        }
    }
    for (const auto& [name, value] : settings.env) {
        // A sweep gives these to each trial.
        if (name != "CLOUD_ML_TRIAL_ID" && name != hypertune_variable) add('$' + name, value);
    }
    return named;
}

inline void summarise(const MetricValue& metric, ComparedJob& job) {
    auto found = job.metrics.find(metric.name);
    if (found == job.metrics.end() && job.metrics.size() == most_summarised_metrics) return;
    if (found == job.metrics.end()) found = job.metrics.emplace(metric.name, MetricSummary{}).first;
    MetricSummary& summary = found->second;
    ++summary.count;
    summary.step = metric.step;
    summary.last = metric.value;
    if (!std::isfinite(metric.value)) return;
    summary.least = std::min(summary.least, metric.value);
    summary.most = std::max(summary.most, metric.value);
}

/// The jobs as of now, in their order. If `only` is not empty, it is the one metric that is kept.
inline std::vector<ComparedJob> compare(std::vector<StoredJob> jobs, const std::string& only, const Monitor& monitor) {
    std::vector<ComparedJob> compared;
    for (StoredJob& job : jobs) {
        const Record& record = job.record = job.follower.refresh(job.record, monitor);
        ComparedJob row{record.id, record.name, record.status.state, named_arguments(settings_of(job_in(record)))};
        const auto take = [&](const MetricValue& metric) {
            if (only.empty() || metric.name == only) summarise(metric, row);
        };
        MetricFeed{job, take}.read(false, monitor);
        compared.push_back(std::move(row));
    }
    std::map<std::pair<std::string, std::string>, std::size_t> holders;
    for (const ComparedJob& row : compared) {
        for (const auto& argument : row.arguments) ++holders[argument];
    }
    for (ComparedJob& row : compared)
        std::erase_if(row.arguments, [&](const auto& argument) { return holders[argument] == compared.size(); });
    return compared;
}

}  // namespace trainspec::detail
