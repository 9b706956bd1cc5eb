#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <trainspec/platform/ai_platform/reader.hpp>

// Moves a job that was read from a legacy file to another platform, and says what changes and what stays behind.

namespace trainspec::detail::ai_platform {

inline Spot spot_of_role(const Document& file, Role role) {
    const std::string type = fmt::format("/trainingInput/{}Type", role_prefixes[static_cast<int>(role)]);
    return file.spot(file.has(type) ? type : "/trainingInput/scaleTier");
}

/// Takes the rules' own advice for what Vertex AI no longer has.
inline Cluster cluster_for_vertex(Cluster cluster, const Document& file, Diagnostics& found) {
    for (int round = 0; round != role_count + 1; ++round) {
        const Report report = trainspec::check(cluster, sites::vertex);
        const auto* const outdated = std::find_if(report.begin(), report.end(), [](const Problem& problem) {
            return problem.has_fix() && (problem.rule() == "accelerator-retired" || problem.rule() == "tpu-alone");
        });
        if (outdated == report.end()) break;
        const Checked fixed = Gate::admit(outdated->fix(), sites::vertex);
        const Hardware now = fixed.hardware(outdated->rule() == "tpu-alone" ? Role::chief : outdated->role());
        const std::string why = outdated->rule() == "tpu-alone"
                                    ? "on Vertex AI the program runs on the TPU's own host"
                                    : std::string{outdated->message().substr(0, outdated->message().find(" and "))};
        found.warning("converted", spot_of_role(file, outdated->role()), "{}, so the job gets {} with {} {}", why,
                      now.machine_type, now.accelerator_count, to_string(now.accelerator));
        cluster = outdated->fix();
    }
    return cluster;
}

inline void list_what_stays_behind(const JobDocument& job, bool is_for_vertex, Diagnostics& found) {
    const Document& file = job.document;
    const auto lose = [&](const std::string& path, std::string_view why) {
        if (file.has("/trainingInput/" + path)) {
            found.warning("not-carried", file.spot("/trainingInput/" + path), "{} does not carry over: {}",
                          path.substr(path.rfind('/') + 1), why);
        }
    };
    for (const char* version : {"runtimeVersion", "pythonVersion", "workerConfig/tpuTfVersion"})
        lose(version, "the image decides it");
    for (const char* limit : {"scheduling/maxWaitTime", "scheduling/priority"}) lose(limit, "there is no such setting");
    lose("hyperparameters/resumePreviousJobId", "AI Platform's trials have gone with it");
    if (!is_for_vertex || job.study.is_null()) lose("hyperparameters", "the job runs once");
    if (!is_for_vertex) lose("enableWebAccess", "there is no such setting");
    if (file.at("/trainingInput/useChiefInTfConfig") == false) lose("useChiefInTfConfig", "TF_CONFIG says chief");
    for (const std::string_view role : {"worker", "parameterServer", "evaluator"}) {
        for (const char* part : {"imageUri", "containerCommand", "containerArgs"}) {
            const std::string own = fmt::format("{}Config/{}", role, part);
            if (file.at("/trainingInput/" + own) != file.at(fmt::format("/trainingInput/masterConfig/{}", part)))
                lose(own, "every role runs the master's program");
        }
    }
}

/// `draft` is the file's job, with any flags laid over it.
inline Draft migrated(const JobDocument& job, Draft draft, bool is_for_vertex, Diagnostics& found) {
    const Document& file = job.document;
    const Settings settings = settings_of(JobAccess::make(Gate::admit(draft.cluster, draft.site), draft.options));
    list_what_stays_behind(job, is_for_vertex, found);
    // AI Platform passed it by itself.
    if (file.has("/trainingInput/jobDir") && !settings.output_dir.empty())
        draft.options.add(args(settings.args, "--job-dir", settings.output_dir).entries);
    if (!is_for_vertex) return draft;

    draft.cluster = cluster_for_vertex(draft.cluster, file, found);
    if (settings.image == rules::stand_in_image) {
        found.warning("not-carried", file.spot("/trainingInput"),
                      "the file names no image, and Vertex AI needs one; give --image in place of {}",
                      rules::stand_in_image);
    }
    Json more = job.study;
    if (file.at("/trainingInput/enableWebAccess") == true) more["jobSpec"]["enableWebAccess"] = true;
    if (!more.is_null()) draft.options.add(overlay(on::vertex, more.dump()).entries);
    return draft;
}

}  // namespace trainspec::detail::ai_platform
