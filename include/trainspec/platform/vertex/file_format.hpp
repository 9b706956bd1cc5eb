#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/platform/vertex/reader.hpp>
#include <trainspec/providers/google/job_files.hpp>

namespace trainspec::detail::vertex {

inline std::optional<JobDocument> read_file_job(const Node& root) {
    if (has_key_like(root, {"trainingInput"})) return std::nullopt;
    if (has_key_like(root, {"studySpec", "trialJobSpec"})) return Reader{root, "trialJobSpec"}.read();
    if (has_key_like(root, {"jobSpec"})) return Reader{root, "jobSpec"}.read();
    if (has_key_like(root, {"workerPoolSpecs", "machineSpec", "containerSpec", "baseOutputDirectory"}))
        return Reader{root, ""}.read();
    return std::nullopt;
}

/// What Vertex AI would be sent for the draft, whether or not it is valid.
inline Json unchecked_request(const Draft& draft) {
    const Job job = unchecked_job(draft);
    const Settings settings = settings_of(job);
    return plain_request(job, settings, StagedFiles::placeholders(settings));
}

/// Warns of each field of a Vertex AI file that only Vertex AI can be given.
inline void list_unmodelled(const JobDocument& job, Diagnostics& found) {
    const std::string spec = job.document.has("/trialJobSpec") ? "/trialJobSpec"
                             : job.document.has("/jobSpec")    ? "/jobSpec"
                                                               : "";
    Json wanted = job.request;
    for_each_program(wanted["jobSpec"], [](Json& program, std::size_t /*position*/) { remove_entry_script(program); });
    for (const Json& step : Json::diff(unchecked_request(job.draft), wanted)) {
        std::string pointer = text_at(step, "/path");
        if (pointer.starts_with("/jobSpec/")) pointer.replace(0, std::string_view{"/jobSpec"}.size(), spec);
        if (pointer.ends_with("/-")) pointer.erase(pointer.size() - 2);
        if (step.at("op") == "remove" || !job.document.has(pointer) || job.document.doubtful.contains(pointer))
            continue;
        const std::size_t name = pointer.rfind('/', pointer.find_last_not_of("/0123456789")) + 1;
        found.warning("not-carried", job.document.location(pointer),
                      "{} does not carry over: only Vertex AI is given it",
                      pointer.substr(name, pointer.find('/', name) - name));
    }
}

inline Draft fit(const JobDocument& job, const Draft& changed, Platform target, Diagnostics& found) {
    if (!found.ok()) return changed;
    if (target != on::vertex) {
        list_unmodelled(job, found);
        return changed;
    }
    const Json before = unchecked_request(job.draft);
    Json wanted = job.request;
    if (job.is_partial) wanted["jobSpec"]["workerPoolSpecs"] = before["jobSpec"]["workerPoolSpecs"];
    return with_the_rest(changed, on::vertex, wanted, before, unchecked_request(changed));
}

inline constexpr FileFormat file_format{
    "workerPoolSpecs, jobSpec, studySpec",
    "workerPoolSpec worker_pool_spec studySpec study_spec baseOutputDirectory base_output_directory", read_file_job,
    fit, google::take_search};

}  // namespace trainspec::detail::vertex
