#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/text.hpp>
#include <trainspec/engine/pattern_matcher.hpp>
#include <trainspec/progress.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/task/metric_value.hpp>

namespace trainspec::detail {

/// One of a job's `metric(NAME, REGEX)`: it makes values of the lines that match, and numbers them as steps from 1.
///
/// Data-parallel ranks all print the same line, so only the chief's and the evaluator's count. But a pipeline prints
/// from its last rank alone, so the first other process that matches stands in for a chief that does not.
class LogMetric {
public:
    /// `complain` hears once that the group does not fit the numbers in the log.
    LogMetric(std::string name, std::string_view pattern, MetricSink take, Progress complain)
        : name_{std::move(name)}, matcher_{pattern}, take_{std::move(take)}, complain_{std::move(complain)} {}

    [[nodiscard]] const std::string& name() const { return name_; }

    /// Whether a line has given it a value.
    [[nodiscard]] bool has_matched() const { return has_leader_ || stand_in_; }

    void read(std::string_view process, std::string_view line, double time) {
        const bool leads = is_leader(process);
        if (!leads && (has_leader_ || (stand_in_ && process != *stand_in_))) return;
        const std::optional<double> value = value_in(line.substr(0, line.find_last_not_of('\r') + 1));
        if (!value) return;
        if (leads) {
            has_leader_ = true;
            held_.clear();
        } else {
            stand_in_ = process;
        }
        held_.push_back({{}, 0, *value, time});
        if (leads || step_ != 0 || held_.size() == most_held) flush();
    }

    /// Passes on the stand-in's first values, which were held back in case the chief only printed later.
    void flush() {
        for (const MetricValue& held : held_) take_({name_, ++step_, held.value, held.time});
        held_.clear();
    }

private:
    static constexpr std::size_t most_held = 20;

    static bool is_leader(std::string_view process) {
        if (process.ends_with("/0")) process.remove_suffix(2);
        return process == "chief-0" || process == "evaluator-0";
    }

    std::optional<double> value_in(std::string_view line) {
        const std::optional<std::string_view> group = matcher_.find(line);
        if (!group) return std::nullopt;
        const std::string_view text = trimmed(*group);
        const std::optional<double> value = number_in(text);
        const std::string_view rest = line.substr(static_cast<std::size_t>(group->end() - line.begin()));
        if (!value) {
            complain_once(fmt::format("takes \"{}\" from a line, which is no number", shown(text)));
        } else if (starts_with_exponent(rest)) {
            complain_once(fmt::format("takes {} from {}{}; let its group take the exponent too", text, text,
                                      rest.substr(0, rest.find_first_not_of("0123456789", 2))));
        }
        return value;
    }

    /// A group such as `\S+` takes the punctuation after a number too, and YAML writes `.nan` and `.inf`. A value that
    /// was passed over would hide that a run has diverged.
    static std::optional<double> number_in(std::string_view text) {
        text = text.substr(0, text.find_last_not_of(",;:.|)]}'\"") + 1);
        if (text.starts_with('+') || text == ".nan" || text == ".inf") text.remove_prefix(1);
        return parse_number<double>(text);
    }

    static bool starts_with_exponent(std::string_view text) {
        return text.size() > 2 && to_lower(text[0]) == 'e' && (text[1] == '-' || text[1] == '+') && is_digit(text[2]);
    }

    void complain_once(const std::string& what) {
        if (!std::exchange(has_complained_, true)) complain_(fmt::format("the pattern of {} {}", shown(name_), what));
    }

    std::string name_;
    PatternMatcher matcher_;
    MetricSink take_;
    Progress complain_;
    bool has_complained_ = false;
    bool has_leader_ = false;
    std::optional<std::string> stand_in_;
    std::vector<MetricValue> held_;
    std::int64_t step_ = 0;
};

}  // namespace trainspec::detail
