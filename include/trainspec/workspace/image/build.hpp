#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <trainspec/detail/scratch_folder.hpp>
#include <trainspec/workspace/image/archive.hpp>
#include <trainspec/workspace/image/build_options.hpp>
#include <trainspec/workspace/image/builders.hpp>
#include <trainspec/workspace/image/context_builder.hpp>
#include <trainspec/workspace/image/registry.hpp>

namespace trainspec::detail::images {

/// A job's source, ready to be hashed and packed.
class Source {
public:
    Source(const Job& job, const Settings& settings, const BuildOptions& build_options) {
        throw_errors(check(job, settings));
        if (const fs::path kept = build_options.snapshot / kept_index;
            !build_options.snapshot.empty() && fs::exists(kept)) {
            context_ = workspace::thaw(parse_json(read_file(kept)));
            return;
        }
        const workspace::Project& project = project_.emplace(settings);
        // The installed command first: a launcher changes with each edit, and the image would change with it.
        std::optional<fs::path> command = find_program("trainspec");
        if (!command && !build_options.command.empty()) command = build_options.command;
        context_ = ContextBuilder{job, settings, project, build_options}.gather(command);
        for (const auto& [path, member] : context_) {
            if (member.kind != Member::Kind::link || !workspace::leaves_the_tree(path.substr(4), member.content))
                continue;
            build_options.monitor.tell(
                fmt::format("warning: the link {0} leads out of the working folder, to {1}, and is packed as a link; "
                            "to pack what it leads to, add --files {0}",
                            shown(path.substr(4)), shown(member.content)));
        }
    }

    [[nodiscard]] const workspace::Tree& context() const { return context_; }
    [[nodiscard]] std::optional<workspace::Provenance> provenance() const {
        return project_ ? project_->provenance() : std::nullopt;
    }

    /// Copies the source into a snapshot's folder, for an image that is built later.
    void keep_in(const fs::path& snapshot) const {
        const Json members = workspace::freeze(context_, (snapshot / kept_index).parent_path());
        write_file(snapshot / kept_index, to_text(members, -1));
    }

private:
    static constexpr const char* kept_index = "for-image/members.json";

    std::optional<workspace::Project> project_;
    workspace::Tree context_;
};

/// A registry that does not tell strangers what it holds is no reason not to build.
inline std::optional<std::string> pushed_before(const Registry& registry, const std::string& tag,
                                                const Monitor& monitor) {
    try {
        return registry.digest_of(tag);
    } catch (const ServiceError& error) {
        if (error.http_status() != 401 && error.http_status() != 403) {
            if (registry.owner() != nullptr) throw;
            throw ToolError{error.what(), error.passing()};  // As when the builder cannot reach this registry.
        }
        monitor.tell(std::string{error.what()} + "; building it anyway");
        return std::nullopt;
    }
}

/// The source must outlive the request. Its image is tagged by its content.
inline BuildRequest request_for(const Source& source, const Job& job, const Settings& settings,
                                const std::string& repository, const Monitor& monitor) {
    const std::string hash = pack(source.context(), {}, monitor);
    // An edit between the hashing and the writing would put new code under the old code's tag, for good.
    const auto write = [&source, &monitor, hash](Archive out) {
        if (pack(source.context(), std::move(out), monitor) != hash)
            throw std::runtime_error{"the source changed while it was packed; run again"};
    };
    return {hash,
            repository + ':' + hash.substr(0, 32),
            platform_of(architecture_of(job.cluster())),
            region_of(job, settings),
            settings,
            monitor,
            [write](const fs::path& folder) { write(Archive::folder(folder)); },
            [write](const fs::path& file) { write(Archive::tarball(file)); }};
}

/// Returns the image's digest.
inline std::string build_and_push(Builder builder, const BuildRequest& request) {
    if (builder != Builder::cloud_build) {
        build_here(builder, request);
        return push_from_here(builder, request);
    }
    const Cloud* const cloud = cloud_of(request.settings[option::staging]);
    if (cloud == nullptr || cloud->build == nullptr)
        throw ToolError{"the staging folder's cloud has no builder; start Docker, or install Podman or Buildah"};
    return cloud->build(request);
}

/// The job's image in its repository, built only if none with this content is there.
inline Built build(const Job& job, const Settings& settings, const BuildOptions& build_options) {
    if (settings.repository.empty())
        throw InvalidSpec{"[image-missing] a built image needs a place; add repository(...) or --repository"};
    const Monitor& monitor = build_options.monitor;
    const Source source{job, settings, build_options};
    const BuildRequest request = request_for(source, job, settings, settings.repository, monitor);
    std::optional<std::string> digest =
        pushed_before(Registry{settings.repository, monitor}, request.hash.substr(0, 32), monitor);
    if (digest) {
        monitor.tell(request.image + " is up to date");
    } else {
        const Builder builder = choose_builder(settings);
        if (build_options.before_building) build_options.before_building();
        monitor.tell(fmt::format("building {} with {}", request.image, name_of(builder)));
        digest = build_and_push(builder, request);
        if (!rules::is_digest('@' + *digest))
            throw ToolError{"the builder did not tell the digest of " + request.image};
    }
    return {settings.repository + '@' + *digest, source.provenance()};
}

/// Builds the job's image into the store of a container program on this machine, and returns its name there.
inline std::string build_unpushed(const Job& job, const Settings& settings, Builder builder,
                                  const BuildOptions& build_options) {
    const Source source{job, settings, build_options};
    const BuildRequest request =
        request_for(source, job, settings, with_registry(settings.repository), build_options.monitor);
    const std::string program{name_of(builder)};
    if (run_tool({{program, "image", "inspect", request.image}}).ok()) {
        build_options.monitor.tell(request.image + " is up to date");
    } else {
        build_options.monitor.tell(fmt::format("building {} with {}", request.image, program));
        build_here(builder, request);
    }
    return request.image;
}

inline constexpr ImageService image_service{
    .build = build,
    .keep_source =
        [](const Job& job, const Settings& settings, const BuildOptions& options, const fs::path& snapshot) {
            Source{job, settings, options}.keep_in(snapshot);
        },
    .exists =
        [](const std::string& image, const std::string& reference, const Monitor& monitor) {
            return Registry{image, monitor}.digest_of(reference).has_value();
        },
};
inline const bool is_included = include(image_service);

}  // namespace trainspec::detail::images
