#pragma once

#include <random>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/scratch_folder.hpp>
#include <trainspec/detail/tool.hpp>
#include <trainspec/google/cloud_build.hpp>
#include <trainspec/google/project.hpp>
#include <trainspec/google/transfers.hpp>
#include <trainspec/image/archive.hpp>
#include <trainspec/image/instructions.hpp>
#include <trainspec/image/registry.hpp>
#include <trainspec/spec/settings.hpp>

// Each builder builds a context, pushes the image and returns its digest.

namespace trainspec::detail::images {

struct Order {
    const Context& context;
    std::string hash;
    std::string image;  ///< With its tag.
    std::string platform;
    const Settings& settings;
    const Credentials& credentials;
    const Monitor& monitor;

    /// An edit between the hashing and now would put new code under the old code's tag, for good.
    void write_to(Archive out) const {
        if (pack(context, std::move(out), monitor) == hash) return;
        throw std::runtime_error{"the source changed while it was packed; run again"};
    }

    /// With it, the image itself tells a later build which layers it may reuse.
    [[nodiscard]] Words docker_build(const std::string& cache) const {
        const Words words{"build", "--platform", platform, "--build-arg", "BUILDKIT_INLINE_CACHE=1", "--tag", image};
        return cache.empty() ? words : words + Words{"--cache-from", cache};
    }
};

inline Builder choose_builder(const Settings& settings) {
    if (settings.builder != Builder::automatic) return settings.builder;
    // Docker's client is often installed where no engine runs.
    if (find_program("docker") && run_tool({{"docker", "version"}}).ok()) return Builder::docker;
    if (find_program("podman")) return Builder::podman;
    if (find_program("buildah")) return Builder::buildah;
    if (settings.staging.starts_with("gs://")) return Builder::cloud_build;
    throw ToolError{
        "nothing here can build an image: start Docker, install Podman or Buildah, or give Cloud Build a staging "
        "folder"};
}

inline std::string build_here(Builder builder, const Order& order) {
    const std::string program{builder_names[static_cast<int>(builder)]};
    const ScratchFolder scratch;
    const fs::path folder = scratch.path() / order.hash;
    order.write_to(Archive::folder(folder));
    const auto run = [&](const Words& words, const std::string& doing) {
        const ToolResult result =
            run_tool({.argv = Words{program} + words, .monitor = order.monitor, .is_heard = true});
        if (result.ok()) return result.output;
        const std::string said = result.complaint();
        throw ToolError{fmt::format("{} {}: {}", program, doing, said.substr(said.rfind('\n') + 1))};
    };
    const Registry registry{order.image, order.credentials};
    const std::string pushing =
        fmt::format("cannot push the image (likely cure: make the repository, and run {} {})",
                    registry.is_googles() ? "gcloud auth configure-docker" : program + " login", registry.host());

    const std::string& cache = order.settings.cache_image;
    if (builder == Builder::docker) {
        run(order.docker_build(cache) + Words{folder}, "cannot build the image");
        const std::string said = run({"push", order.image}, pushing);  // "TAG: digest: sha256:HEX size: N"
        const std::size_t digest = said.rfind("digest: ");
        return digest == std::string::npos ? "" : said.substr(digest + 8, said.find(' ', digest + 8) - digest - 8);
    }
    Words words{"build", "--layers", "--force-rm", "--platform", order.platform, "--tag", order.image};
    if (const rules::ImageParts parts = rules::split_image(cache); !cache.empty()) {
        // These two keep a cache as a whole repository.
        words = words + Words{"--cache-from", cache.substr(0, cache.size() - parts.tag.size() - parts.digest.size())};
    }
    run(words + Words{folder}, "cannot build the image");
    run({"push", "--digestfile", scratch.path() / "digest", order.image}, pushing);
    return std::string{trimmed(read_file(scratch.path() / "digest"))};
}

/// Cloud Build's machines start empty, so each build also leaves the tag `cache` for the next, unless the job names
/// one.
inline Json cloud_build_request(const Order& order, const google::Object& source) {
    const bool keeps_cache = order.settings.cache_image.empty();
    const std::string cache = keeps_cache ? order.settings.repository + ":cache" : order.settings.cache_image;
    const Words words = order.docker_build(cache) + (keeps_cache ? Words{"--tag", cache, "."} : Words{"."});
    const Json step = {{"name", "gcr.io/cloud-builders/docker"}, {"args", words}, {"env", Words{"DOCKER_BUILDKIT=1"}}};
    return {{"source",
             {{"storageSource",
               {{"bucket", source.path.bucket}, {"object", source.path.name}, {"generation", source.generation}}}}},
            {"steps", Json::array({step})},
            {"images", keeps_cache ? Words{order.image, cache} : Words{order.image}},
            {"timeout", "7200s"},
            {"options", {{"machineType", "E2_HIGHCPU_8"}, {"logging", "CLOUD_LOGGING_ONLY"}}}};
}

inline std::string build_in_the_cloud(const Order& order, const std::string& region) {
    if (order.platform != "linux/amd64") {
        throw InvalidSpec{"[image-architecture] Cloud Build's machines are linux/amd64, not " + order.platform +
                          "; use a builder on an Arm machine"};
    }
    const google::CloudBuild service{order.credentials, google::project_for(order.settings, "Cloud Build"), region};
    const google::Storage storage{order.credentials};
    // Unique, so that two launchers with the same source do not delete each other's archive.
    const std::string name = fmt::format("trainspec-{}-{:08x}", order.hash.substr(0, 16), std::random_device{}());
    const ScratchFolder scratch;
    order.write_to(Archive::tarball(scratch.path() / "context"));
    const google::Object source =
        google::upload_file(storage, scratch.path() / "context",
                            google::ObjectPath::of(order.settings.staging) / (name + ".tar.gz"), order.monitor);
    const auto remove_source = [&] {
        try {
            storage.remove(source);
        } catch (const GoogleError& error) {
            warn(error.what());
        }
    };
    Json build;
    try {
        build = service.run(cloud_build_request(order, source), name, order.monitor);
    } catch (...) {
        remove_source();
        throw;
    }
    remove_source();
    for (const Json& image : build.value("/results/images"_json_pointer, Json::array())) {
        if (text_at(image, "/name") == order.image) return text_at(image, "/digest");
    }
    return "";
}

}  // namespace trainspec::detail::images
