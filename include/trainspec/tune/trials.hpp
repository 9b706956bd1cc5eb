#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/status.hpp>
#include <trainspec/tune/study.hpp>

namespace trainspec::detail::tune {

struct Trial {
    int number = 0;             ///< From 1.
    std::vector<Value> values;  ///< In the order of the study's parameters.
    std::string job = {};       ///< The id of its latest attempt.
    int attempts = 0;
    Status status = {};
    std::optional<double> metric = {};
};

inline bool has_reals(const Study& study) {
    return std::any_of(study.parameters.begin(), study.parameters.end(),
                       [](const Parameter& one) { return one.kind == Kind::real; });
}

inline double choices_of(const Parameter& parameter) {
    return parameter.is_range() ? parameter.most() - parameter.least() + 1
                                : static_cast<double>(parameter.values.size());
}

/// Infinite with a range of reals.
inline double grid_size(const Study& study) {
    double size = 1;
    for (const Parameter& parameter : study.parameters) size *= choices_of(parameter);
    return has_reals(study) ? HUGE_VAL : size;
}

inline void check_parameter(const Parameter& parameter, Algorithm algorithm) {
    if (parameter.is_range()) rules::search_range(parameter.name, parameter.least(), parameter.most());
    if (parameter.scale != Scale::linear) rules::search_scale(parameter.name, parameter.least());
    if (algorithm == Algorithm::grid) rules::search_grid(parameter.name, parameter.kind == Kind::real);
    if (parameter.is_range()) return;
    std::set<Json> seen;
    for (const Value& value : parameter.values) rules::search_value(parameter.name, !seen.insert(value.json).second);
}

/// Returns how many trials there are to be. Throws `InvalidSpec`.
inline int check_study(const Study& study) {
    if (study.parameters.empty() || study.metric.empty())
        refuse("[search-missing] a search needs a parameter, and a metric to maximize or minimize; add them");
    rules::search_name(study.metric, false);
    rules::search_trials(study.parallel);
    std::set<std::string> names;
    for (const Parameter& parameter : study.parameters) {
        rules::search_name(parameter.name, !names.insert(parameter.name).second);
        check_parameter(parameter, study.algorithm);
    }
    if (study.trials == 0 && (has_reals(study) || study.algorithm == Algorithm::random))
        refuse("[search-missing] only a grid ends by itself; give a number of trials");
    const double count = study.trials == 0 ? grid_size(study) : std::min<double>(study.trials, grid_size(study));
    if (count > most_trials) refuse("[search-trials] a search has at most 10,000 trials; give a smaller number");
    rules::search_trials(static_cast<long long>(count));
    return static_cast<int>(count);
}

/// `share` is from 0 up to but not including 1.
inline Value value_at(const Parameter& parameter, double share, bool is_scaled) {
    if (!parameter.is_range()) return parameter.values[static_cast<std::size_t>(share * choices_of(parameter))];
    const double least = parameter.least();
    const double end = parameter.most() + (parameter.kind == Kind::integer ? 1 : 0);
    const Scale scale = is_scaled ? parameter.scale : Scale::linear;
    const double number = scale == Scale::linear ? least * (1 - share) + end * share
                          : scale == Scale::log  ? least * std::pow(end / least, share)
                                                 : least + end - least * std::pow(end / least, share);
    return Value::of(
        std::clamp(parameter.kind == Kind::integer ? std::floor(number) : number, least, parameter.most()));
}

/// No two are the same. A grid is walked in the seed's order, so that a part of it is a fair sample.
inline std::vector<Trial> plan_trials(const Study& study) {
    const auto count = static_cast<std::size_t>(check_study(study));
    // The engine's numbers are standard, as those of the library's distributions are not.
    std::mt19937_64 engine{study.seed};
    std::set<std::vector<std::string>> taken;
    std::vector<Trial> trials;
    const bool is_random = study.algorithm == Algorithm::random || has_reals(study);
    for (std::size_t repeats = 0; trials.size() != count && repeats != 100 * count + 1000;) {
        std::vector<Value> values;
        std::vector<std::string> words;
        words.reserve(study.parameters.size());
        for (const Parameter& parameter : study.parameters) {
            words.push_back(
                values.emplace_back(value_at(parameter, static_cast<double>(engine() >> 11U) * 0x1p-53, is_random))
                    .word);
        }
        if (taken.insert(words).second) {
            trials.push_back({static_cast<int>(trials.size()) + 1, values});
        } else {
            ++repeats;
        }
    }
    return trials;
}

/// The first of the best; null if none has succeeded.
inline const Trial* best_of(const std::vector<Trial>& trials, const Study& study) {
    const Trial* best = nullptr;
    for (const Trial& trial : trials) {
        if (trial.status.state != State::succeeded || !trial.metric) continue;
        if (best == nullptr || (study.maximizes ? *trial.metric > *best->metric : *trial.metric < *best->metric))
            best = &trial;
    }
    return best;
}

inline std::vector<std::string> flags_of(const Trial& trial, const Study& study) {
    std::vector<std::string> flags;
    for (std::size_t i = 0; i != trial.values.size(); ++i)
        flags.push_back(fmt::format("--{}={}", study.parameters[i].name, trial.values[i].word));
    return flags;
}

}  // namespace trainspec::detail::tune
