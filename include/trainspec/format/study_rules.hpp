#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <trainspec/format/document.hpp>

// What Vertex AI demands of a tuning job beyond its schema.

namespace trainspec::detail::rules {

inline void range_is_sane(const Document& job, const std::string& range, bool is_logarithmic, Diagnostics& found) {
    if (!job.has(range) || job.is_doubtful(range)) return;
    const double least = job.number(range + "/minValue").value_or(0);
    const double most = job.number(range + "/maxValue").value_or(0);
    if (least > most) {
        found.error("search-range", job.spot(range + "/maxValue"),
                    "the range from {} to {} is empty; put the smaller number in minValue", least, most);
    } else if (is_logarithmic && least <= 0) {
        found.error("search-scale", job.spot(range + "/minValue"),
                    "a log scale needs values above 0, not {}; raise minValue, or use a linear scale", least);
    }
}

inline void values_ascend(const Document& job, const std::string& list, bool is_logarithmic, Diagnostics& found) {
    if (job.is_doubtful(list)) return;
    if (job.at(list).size() > 1000)
        found.error("search-values", job.spot(list), "a parameter has at most 1000 values, not {}; use a range",
                    job.at(list).size());
    std::optional<double> previous;
    for (const std::string& item : job.items(list)) {
        const double value = job.number(item).value_or(0);
        if (previous && value - *previous < 1e-10) {
            return found.error("search-values", job.spot(item),
                               "discrete values ascend, and {} follows {}; sort them, each once", value, *previous);
        }
        if (!previous && is_logarithmic && value <= 0)
            found.error("search-scale", job.spot(item), "a log scale needs values above 0, not {}; use a linear scale",
                        value);
        previous = value;
    }
}

inline void id_is_sane(const Document& job, const std::string& pointer, std::set<std::string>& taken,
                       Diagnostics& found) {
    const std::string id = job.text(pointer);
    if (id.find_first_of(" \t\n") != std::string::npos)
        found.error("search-name", job.spot(pointer), "an id has no white space; put _ in {}", shown(id));
    if (!id.empty() && !taken.insert(id).second)
        found.error("search-name", job.spot(pointer), "the id {} is given twice; keep one", shown(id));
}

inline void parameter_is_sane(const Document& job, const std::string& parameter, Diagnostics& found) {
    int kinds = 0;
    for (const char* kind : {"/doubleValueSpec", "/integerValueSpec", "/discreteValueSpec", "/categoricalValueSpec"})
        kinds += job.has(parameter + kind) ? 1 : 0;
    if (kinds != 1 && !job.is_doubtful(parameter)) {
        found.error("search-values", job.spot(parameter),
                    "a parameter has one double, integer, discrete or categorical set of values, not {}", kinds);
    }
    const bool is_logarithmic = job.text(parameter + "/scaleType").ends_with("LOG_SCALE");
    range_is_sane(job, parameter + "/doubleValueSpec", is_logarithmic, found);
    range_is_sane(job, parameter + "/integerValueSpec", is_logarithmic, found);
    values_ascend(job, parameter + "/discreteValueSpec/values", is_logarithmic, found);
    if (job.text("/studySpec/algorithm") == "GRID_SEARCH" && job.has(parameter + "/doubleValueSpec")) {
        found.error("search-values", job.spot(parameter + "/doubleValueSpec"),
                    "a grid cannot cover a range of doubles; list discrete values");
    }
    for (const std::string& condition : job.items(parameter + "/conditionalParameterSpecs"))
        parameter_is_sane(job, condition + "/parameterSpec", found);
}

inline void study_is_sane(const Document& job, Diagnostics& found) {
    std::set<std::string> metrics;
    for (const std::string& metric : job.items("/studySpec/metrics"))
        id_is_sane(job, metric + "/metricId", metrics, found);
    std::set<std::string> parameters;
    for (const std::string& parameter : job.items("/studySpec/parameters")) {
        id_is_sane(job, parameter + "/parameterId", parameters, found);
        parameter_is_sane(job, parameter, found);
    }
    for (const char* count : {"/maxTrialCount", "/parallelTrialCount"}) {
        if (job.number(count).value_or(1) < 1)
            found.error("search-trials", job.spot(count), "a number of trials is 1 or more, not {}",
                        *job.number(count));
    }
    const std::optional<double> most = job.number("/maxTrialCount");
    if (const std::optional<double> failed = job.number("/maxFailedTrialCount"); failed && most && *failed > *most) {
        found.error("search-trials", job.spot("/maxFailedTrialCount"),
                    "at most all {} trials can fail, not {}; lower it", *most, *failed);
    }
}

}  // namespace trainspec::detail::rules
