#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <trainspec/detail/json.hpp>
#include <trainspec/format/document.hpp>
#include <trainspec/format/job_document.hpp>
#include <trainspec/format/study.hpp>
#include <trainspec/spec/cluster.hpp>
#include <trainspec/spec/search_space.hpp>

// Fields that Google's APIs spell alike.

namespace trainspec::detail {

inline constexpr std::string_view default_google_region = "us-central1";

inline std::string google_duration(std::chrono::seconds duration) { return std::to_string(duration.count()) + 's'; }

/// The type is left out unless it was asked for, since the default depends on the machine.
inline Json disk_config(const MachineConfig& config) {
    Json disk = {{"bootDiskSizeGb", config.disk_gb_}};
    if (config.disk_type_ != DiskType::automatic) disk["bootDiskType"] = to_string(config.disk_type_);
    return disk;
}

}  // namespace trainspec::detail

// A search in the terms of Vertex AI's HyperparameterTuningJob, and back.

namespace trainspec::detail::tune {

inline constexpr std::string_view google_scales[] = {"UNIT_LINEAR_SCALE", "UNIT_LOG_SCALE", "UNIT_REVERSE_LOG_SCALE"};

inline Json parameter_spec(const Parameter& parameter) {
    Json spec = {{"parameterId", parameter.name}};
    Json values = Json::array();
    const bool is_numeric = parameter.kind == Kind::real || parameter.kind == Kind::discrete;
    for (const Value& value : parameter.values) values.push_back(is_numeric ? value.json : Json(value.word));
    if (parameter.is_range()) {
        spec[parameter.kind == Kind::real ? "doubleValueSpec" : "integerValueSpec"] = {{"minValue", values[0]},
                                                                                       {"maxValue", values[1]}};
    } else {
        if (is_numeric) std::sort(values.begin(), values.end());
        spec[is_numeric ? "discreteValueSpec" : "categoricalValueSpec"]["values"] = values;
    }
    if (is_numeric || parameter.is_range()) spec["scaleType"] = google_scales[static_cast<int>(parameter.scale)];
    return spec;
}

/// The overlay that makes a job a tuning job. Without a limit on failures, a failed first trial would end it.
inline Json tuning_fields(const Study& study) {
    const int trials = check_study(study);
    Json spec;
    spec["metrics"][0] = {{"metricId", study.metric}, {"goal", study.maximizes ? "MAXIMIZE" : "MINIMIZE"}};
    for (const Parameter& parameter : study.parameters) spec["parameters"].push_back(parameter_spec(parameter));
    if (study.stops_early) spec["decayCurveStoppingSpec"] = {{"useElapsedDuration", false}};
    return {{"studySpec", spec},
            {"maxTrialCount", trials},
            {"parallelTrialCount", std::min(study.parallel, trials)},
            {"maxFailedTrialCount", trials}};
}

inline Parameter read_parameter(const Document& job, const std::string& at) {
    Parameter parameter{job.text(at + "/parameterId"), Kind::categorical};
    if (job.has(at + "/conditionalParameterSpecs"))
        refuse("[search-values] only Vertex AI's own tuning has conditional parameters; use run --on vertex",
               parameter.name);
    for (const std::string& word : job.words(at + "/categoricalValueSpec/values"))
        parameter.values.push_back({word, word});
    for (const std::string& item : job.items(at + "/discreteValueSpec/values")) {
        parameter.kind = Kind::discrete;
        parameter.values.push_back(Value::of(job.number(item).value_or(0)));
    }
    for (const auto& [range, kind] :
         {std::pair{at + "/doubleValueSpec", Kind::real}, {at + "/integerValueSpec", Kind::integer}}) {
        if (!job.has(range)) continue;
        parameter.kind = kind;
        parameter.values = {Value::of(job.number(range + "/minValue").value_or(0)),
                            Value::of(job.number(range + "/maxValue").value_or(0))};
    }
    const auto* const scale =
        std::find(std::begin(google_scales), std::end(google_scales), job.text(at + "/scaleType"));
    if (scale != std::end(google_scales) && parameter.kind != Kind::categorical)
        parameter.scale = static_cast<Scale>(scale - std::begin(google_scales));
    return parameter;
}

/// From a tuning job that has passed its rules.
inline Study read_tuning_fields(const Json& request) {
    const Document job{request};
    const std::string algorithm = job.text("/studySpec/algorithm");
    Study study{.metric = job.text("/studySpec/metrics/0/metricId"),
                .maximizes = job.text("/studySpec/metrics/0/goal") != "MINIMIZE",
                .algorithm = algorithm == "GRID_SEARCH"     ? Algorithm::grid
                             : algorithm == "RANDOM_SEARCH" ? Algorithm::random
                                                            : Algorithm::automatic,
                .trials = static_cast<int>(job.number("/maxTrialCount").value_or(0)),
                .parallel = static_cast<int>(job.number("/parallelTrialCount").value_or(1)),
                .stops_early = job.has("/studySpec/decayCurveStoppingSpec")};
    for (const std::string& parameter : job.items("/studySpec/parameters"))
        study.parameters.push_back(read_parameter(job, parameter));
    return study;
}

}  // namespace trainspec::detail::tune

namespace trainspec::detail {

/// Applies the rules for a search to a Vertex AI tuning job, each at its value's place.
class StudyChecker {
public:
    StudyChecker(const Document& job, Diagnostics& found) : job_{job}, found_{found} {}

    void check() {
        std::set<std::string> metrics;
        for (const std::string& metric : job_.items("/studySpec/metrics")) check_id(metric + "/metricId", metrics);
        std::set<std::string> parameters;
        for (const std::string& parameter : job_.items("/studySpec/parameters")) {
            check_id(parameter + "/parameterId", parameters);
            check_parameter(parameter);
        }
        for (const char* count : {"/maxTrialCount", "/parallelTrialCount"}) {
            apply(count, [&] { rules::search_trials(static_cast<long long>(job_.number(count).value_or(1))); });
        }
        const std::optional<double> most = job_.number("/maxTrialCount");
        if (const std::optional<double> failed = job_.number("/maxFailedTrialCount");
            failed && most && *failed > *most) {
            found_.error("search-trials", job_.location("/maxFailedTrialCount"),
                         "at most all {} trials can fail, not {}; lower it", *most, *failed);
        }
    }

private:
    template <class Rule>
    bool apply(const std::string& pointer, Rule rule) {
        return found_.passes(job_.location(pointer), rule);
    }

    void check_id(const std::string& pointer, std::set<std::string>& taken) {
        const std::string id = job_.text(pointer);
        if (!id.empty()) apply(pointer, [&] { rules::search_name(id, !taken.insert(id).second); });
    }

    void check_parameter(const std::string& parameter) {
        int kinds = 0;
        for (const char* kind :
             {"/doubleValueSpec", "/integerValueSpec", "/discreteValueSpec", "/categoricalValueSpec"})
            kinds += job_.has(parameter + kind) ? 1 : 0;
        if (kinds != 1 && !job_.is_invalid(parameter)) {
            found_.error("search-values", job_.location(parameter),
                         "a parameter has one double, integer, discrete or categorical set of values, not {}", kinds);
        }
        const std::string name = job_.text(parameter + "/parameterId");
        const bool is_logarithmic = job_.text(parameter + "/scaleType").ends_with("LOG_SCALE");
        for (const char* range : {"/doubleValueSpec", "/integerValueSpec"})
            check_range(name, parameter + range, is_logarithmic);
        check_values(name, parameter + "/discreteValueSpec/values", is_logarithmic);
        if (job_.text("/studySpec/algorithm") == "GRID_SEARCH") {
            apply(parameter + "/doubleValueSpec",
                  [&] { rules::search_grid(name, job_.has(parameter + "/doubleValueSpec")); });
        }
        for (const std::string& condition : job_.items(parameter + "/conditionalParameterSpecs"))
            check_parameter(condition + "/parameterSpec");
    }

    void check_range(const std::string& name, const std::string& range, bool is_logarithmic) {
        if (!job_.has(range) || job_.is_invalid(range)) return;
        const double least = job_.number(range + "/minValue").value_or(0);
        if (apply(range + "/maxValue",
                  [&] { rules::search_range(name, least, job_.number(range + "/maxValue").value_or(0)); }) &&
            is_logarithmic) {
            apply(range + "/minValue", [&] { rules::search_scale(name, least); });
        }
    }

    void check_values(const std::string& name, const std::string& list, bool is_logarithmic) {
        if (job_.is_invalid(list)) return;
        if (job_.at(list).size() > 1000)
            found_.error("search-values", job_.location(list),
                         "a parameter has at most 1000 values, not {}; use a range", job_.at(list).size());
        std::optional<double> previous;
        for (const std::string& item : job_.items(list)) {
            const double value = job_.number(item).value_or(0);
            if (previous && !apply(item, [&] { rules::search_order(name, *previous, value); })) return;
            if (!previous && is_logarithmic) apply(item, [&] { rules::search_scale(name, value); });
            previous = value;
        }
    }

    const Document& job_;
    Diagnostics& found_;
};

}  // namespace trainspec::detail

namespace trainspec::detail::google {

// What the files of Vertex AI and of AI Platform share.

inline constexpr const char* tuning_keys[] = {"studySpec", "maxTrialCount", "parallelTrialCount",
                                              "maxFailedTrialCount"};

inline SearchReader take_search(JobDocument& job) {
    if (job.study.is_null()) return {};
    for (const char* key : tuning_keys) job.request.erase(key);
    if (job.document.has("/trainingInput")) job.document.json["trainingInput"].erase("hyperparameters");
    return [study = std::exchange(job.study, {})] { return tune::read_tuning_fields(study); };
}

}  // namespace trainspec::detail::google
