#pragma once

#include <cstddef>
#include <string>

#include <fmt/format.h>

#include <trainspec/detail/scratch_folder.hpp>
#include <trainspec/detail/tool.hpp>
#include <trainspec/spec/settings.hpp>
#include <trainspec/workspace/image/instructions.hpp>
#include <trainspec/workspace/image/registry.hpp>

// The programs on this machine that build a context and push its image.

namespace trainspec::detail::images {

inline std::string name_of(Builder builder) {
    return std::string{split(option::builder.fields, ' ').at(static_cast<std::size_t>(builder))};
}

inline Builder choose_builder(const Settings& settings) {
    if (settings[option::builder] != Builder::automatic) return settings[option::builder];
    // Docker's client is often installed where no engine runs.
    if (find_program("docker") && run_tool({{"docker", "version"}}).ok()) return Builder::docker;
    if (find_program("podman")) return Builder::podman;
    if (find_program("buildah")) return Builder::buildah;
    if (cloud_of(settings[option::staging]) != nullptr) return Builder::cloud_build;
    throw ToolError{
        "nothing here can build an image: start Docker, install Podman or Buildah, or give a cloud's builder a staging "
        "folder"};
}

/// Returns what the builder printed. Throws `ToolError` with its last line.
inline std::string run_builder(Builder builder, const Words& words, const std::string& doing, const Monitor& monitor) {
    const std::string program{name_of(builder)};
    Tool tool{.argv = Words{program} + words, .monitor = monitor, .streams_output = true};
    // With attestations an image becomes an index, which some services cannot start.
    tool.environment.emplace("BUILDX_NO_DEFAULT_ATTESTATIONS", "1");
    const ToolResult result = run_tool(tool);
    if (result.ok()) return result.output;
    const std::string said = result.complaint();
    throw ToolError{fmt::format("{} {}: {}", program, doing, said.substr(said.rfind('\n') + 1))};
}

inline bool hands_out_passwords(const Registry& registry) {
    return registry.owner() != nullptr && registry.owner()->registry.password != nullptr;
}

/// The password goes through standard input, so that no list of processes shows it.
inline void log_in(Builder builder, const Registry& registry, const Monitor& monitor) {
    const RegistryLogin& login = registry.owner()->registry;
    const Tool tool{.argv = {name_of(builder), "login", "--username", login.user, "--password-stdin", registry.host()},
                    .input = login.password(registry.host(), monitor),
                    .monitor = monitor};
    static_cast<void>(run_tool(tool).output_or("cannot log in to " + registry.host()));
}

inline void build_here(Builder builder, const BuildRequest& request) {
    const ScratchFolder scratch;
    const fs::path folder = scratch.path() / request.hash;
    request.write_folder(folder);
    const std::string cache = request.settings[option::cache_image];
    Words words{"build", "--layers", "--force-rm", "--platform", request.platform, "--tag", request.image};
    if (builder == Builder::docker) {
        words = request.docker_build(cache);
    } else if (const rules::ImageParts parts = rules::split_image(cache); !cache.empty()) {
        // Podman and Buildah keep a cache as a whole repository.
        words = words + Words{"--cache-from", cache.substr(0, cache.size() - parts.tag.size() - parts.digest.size())};
    }
    run_builder(builder, words + Words{folder}, "cannot build the image", request.monitor);
}

/// Returns the image's digest.
inline std::string push_from_here(Builder builder, const BuildRequest& request) {
    const Registry registry{request.image, request.monitor};
    const bool logs_in = hands_out_passwords(registry);
    if (logs_in) log_in(builder, registry, request.monitor);
    const std::string login =
        registry.owner() != nullptr ? registry.owner()->registry.command : name_of(builder) + " login";
    const std::string doing =
        fmt::format("cannot push the image (likely cure: make the repository, and run {} {})", login, registry.host());
    if (builder == Builder::docker) {
        const std::string said = run_builder(builder, {"push", request.image}, doing, request.monitor);
        const std::size_t digest = said.rfind("digest: ");  // "TAG: digest: sha256:HEX size: N"
        return digest == std::string::npos ? "" : said.substr(digest + 8, said.find(' ', digest + 8) - digest - 8);
    }
    const ScratchFolder scratch;
    const Words push = logs_in ? Words{"push", "--format", "v2s2"} : Words{"push"};
    run_builder(builder, push + Words{"--digestfile", scratch.path() / "digest", request.image}, doing,
                request.monitor);
    return std::string{trimmed(read_file(scratch.path() / "digest"))};
}

}  // namespace trainspec::detail::images
