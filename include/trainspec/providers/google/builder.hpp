#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/detail/scratch_folder.hpp>
#include <trainspec/providers/google/cloud_build.hpp>
#include <trainspec/providers/google/fields.hpp>
#include <trainspec/providers/google/project.hpp>
#include <trainspec/providers/google/storage.hpp>
#include <trainspec/workspace/image/instructions.hpp>

// Has Google's Cloud Build build a context and push its image.

namespace trainspec::detail::google {

using images::Words;
using images::operator+;

/// Cloud Build's machines start empty, so each build also leaves the tag `cache` for the next, unless the job names
/// one.
inline Json cloud_build_request(const BuildRequest& asked, const Object& source) {
    const bool keeps_cache = asked.settings[option::cache_image].empty();
    const std::string cache = keeps_cache ? asked.settings.repository + ":cache" : asked.settings[option::cache_image];
    const Words words = asked.docker_build(cache) + (keeps_cache ? Words{"--tag", cache, "."} : Words{"."});
    const Json step = {{"name", "gcr.io/cloud-builders/docker"}, {"args", words}, {"env", Words{"DOCKER_BUILDKIT=1"}}};
    return {{"source",
             {{"storageSource",
               {{"bucket", source.path.bucket}, {"object", source.path.name}, {"generation", source.version}}}}},
            {"steps", Json::array({step})},
            {"images", keeps_cache ? Words{asked.image, cache} : Words{asked.image}},
            {"timeout", "7200s"},
            {"options", {{"logging", "CLOUD_LOGGING_ONLY"}}}};
}

struct BuildPlace {
    std::string region;
    std::string machine;  ///< Empty for Cloud Build's default, which every project may use.
};

/// Where to try to build, in order. Some projects may build only in a few regions, or only on the default machine.
inline std::vector<BuildPlace> build_places(const Settings& settings, const std::string& job_region) {
    Words tried{settings[option::build_region].empty() ? job_region : settings[option::build_region]};
    if (settings[option::build_region].empty()) {
        // One on the job's own continent comes first, so that the source travels no further than it must.
        Words open{"us-central1",          "us-west2",          "europe-west1", "asia-east1",
                   "australia-southeast1", "southamerica-east1"};
        std::erase(open, job_region);
        const std::string continent = job_region.substr(0, job_region.find('-') + 1);
        const auto near =
            std::find_if(open.begin(), open.end(), [&](const std::string& one) { return one.starts_with(continent); });
        tried.push_back(near == open.end() ? open.front() : *near);
    }
    std::vector<BuildPlace> places;
    for (const std::string& region : tried) {
        places.push_back(
            {region, settings[option::build_machine].empty() ? "E2_HIGHCPU_8" : settings[option::build_machine]});
        if (settings[option::build_machine].empty()) places.push_back({region, ""});
    }
    return places;
}

/// Runs the build in the first place that the project's quota allows.
inline Json run_cloud_build(const BuildRequest& asked, const Json& request, const std::string& tag,
                            const std::string& project, const Caller& caller) {
    const std::string job_region = asked.region.empty() ? std::string{default_google_region} : asked.region;
    std::string refusal;
    for (const auto& [region, machine] : build_places(asked.settings, job_region)) {
        if (!refusal.empty()) {
            asked.monitor.tell(
                fmt::format("{}; trying {} in {}", refusal, machine.empty() ? "the default machine" : machine, region));
        }
        Json placed = request;
        if (!machine.empty()) placed["options"]["machineType"] = machine;
        try {
            return CloudBuild{caller, project, region}.run(placed, tag);
        } catch (const GoogleError& error) {
            refusal = error.what();
            if (error.http_status() != 400 || refusal.find("quota restrictions") == std::string::npos) throw;
        }
    }
    throw GoogleError{refusal + " (likely cure: choose with --build-region and --build-machine, or build here)", 400,
                      false};
}

inline std::string build_in_the_cloud(const BuildRequest& asked) {
    if (asked.platform != "linux/amd64") {
        throw InvalidSpec{"[image-architecture] Cloud Build's machines are linux/amd64, not " + asked.platform +
                          "; use a builder on an Arm machine"};
    }
    const std::string project = project_for(asked.settings, "Cloud Build");
    const Caller caller{.monitor = asked.monitor};
    // Unique, so that two launchers with the same source do not delete each other's archive.
    const std::string name = fmt::format("trainspec-{}-{:08x}", asked.hash.substr(0, 16), std::random_device{}());
    const ScratchFolder scratch;
    asked.write_tarball(scratch.path() / "context");
    const Object source = Storage{caller}.upload_file(
        scratch.path() / "context", ObjectPath::of(asked.settings[option::staging]) / (name + ".tar.gz"));
    const auto remove_source = [&] {
        try {
            Storage{{caller.credentials, caller.monitor.uninterruptible()}}.remove(source);
        } catch (const GoogleError& error) {
            warn(error.what());
        }
    };
    Json build;
    try {
        build = run_cloud_build(asked, cloud_build_request(asked, source), name, project, caller);
    } catch (...) {
        remove_source();
        throw;
    }
    remove_source();
    for (const Json& image : build.value("/results/images"_json_pointer, Json::array())) {
        if (text_at(image, "/name") == asked.image) return text_at(image, "/digest");
    }
    return "";
}

}  // namespace trainspec::detail::google
