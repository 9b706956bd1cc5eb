#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/object_store.hpp>
#include <trainspec/detail/included.hpp>
#include <trainspec/spec/settings.hpp>

namespace trainspec::detail {

namespace http {
struct Request;
struct Response;
}  // namespace http

/// One image to build. Its context is written on demand, as a folder or as a .tar.gz file.
struct BuildRequest {
    std::string hash;   ///< Of the context.
    std::string image;  ///< With its tag.
    std::string platform;
    std::string region;  ///< The job's. It may be empty.
    const Settings& settings;
    const Monitor& monitor;
    std::function<void(const fs::path&)> write_folder;
    std::function<void(const fs::path&)> write_tarball;

    /// Docker's arguments. With the inline cache, the image itself tells a later build which layers it may reuse.
    [[nodiscard]] std::vector<std::string> docker_build(const std::string& cache) const {
        std::vector<std::string> words{"build", "--platform", platform, "--build-arg", "BUILDKIT_INLINE_CACHE=1",
                                       "--tag", image};
        if (!cache.empty()) words.insert(words.end(), {"--cache-from", cache});
        return words;
    }
};

/// How to be let into a cloud's own registries. Any other registry gets the login that Docker or Podman has stored.
struct RegistryLogin {
    bool (*owns)(std::string_view host) = nullptr;
    /// Sends the request once, with the user's credentials. An answer of 404 is no error.
    http::Response (*ask)(const http::Request& request, const std::string& doing, const Monitor& monitor) = nullptr;
    const char* command = "";  ///< What lets Docker push there, when the host is appended.
    /// Where it is set, the builder is logged in with this password before it pushes, and pushes Docker's own format.
    std::string (*password)(const std::string& host, const Monitor& monitor) = nullptr;
    const char* user = "";
};

struct SecretStore {
    std::string_view scheme = {};  ///< The name of its `SecretScheme`.
    std::string (*read)(const std::string& reference) = nullptr;
};

/// A cloud's services, as the rest of trainspec uses them. Only the object store is required.
struct Cloud {
    std::string_view scheme;  ///< The name of its `UriScheme`.
    std::unique_ptr<ObjectStore> (*open_store)(const Monitor& monitor);
    RegistryLogin registry = {};
    SecretStore secrets = {};
    /// Builds and pushes the image of a job whose `staging` folder is in this cloud, and returns its digest.
    std::string (*build)(const BuildRequest& request) = nullptr;
};

/// Null if no cloud matches.
template <class Matches>
const Cloud* find_cloud(Matches matches) {
    for (const Cloud* cloud : included<Cloud>()) {
        if (matches(*cloud)) return cloud;
    }
    return nullptr;
}

/// The cloud that holds a URI. Null for a path, and for a scheme that is not listed.
inline const Cloud* cloud_of(std::string_view place) {
    const UriScheme* const scheme = scheme_of(place);
    return find_cloud([scheme](const Cloud& cloud) { return scheme != nullptr && cloud.scheme == scheme->name; });
}

/// For a platform or a service that the program was built without.
[[noreturn]] inline void refuse_left_out(std::string_view what) {
    throw PlatformError{fmt::format(
        "this program was built without {}; include trainspec/run.hpp, and leave TRAINSPEC_PLATFORMS unset", what)};
}

/// Throws `InvalidSpec` unless the URI is in a listed cloud.
inline std::unique_ptr<ObjectStore> open_store(std::string_view uri, const Monitor& monitor) {
    rules::folder(uri);
    if (const Cloud* const cloud = cloud_of(uri)) return cloud->open_store(monitor);
    if (const UriScheme* const scheme = scheme_of(uri)) refuse_left_out(scheme->title);
    std::string stores;
    for (const UriScheme* scheme : listed_uri_schemes)
        stores += fmt::format("{}{} ({}://bucket/folder)", stores.empty() ? "" : " or ", scheme->title, scheme->name);
    throw InvalidSpec{fmt::format("[uri] {}: it is not in {}", shown(uri), stores)};
}

}  // namespace trainspec::detail
