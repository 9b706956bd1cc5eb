#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/monitor.hpp>
#include <trainspec/workspace/git.hpp>

namespace trainspec::detail::images {

/// What a build must know of the program that asks for it.
struct BuildOptions {
    Monitor monitor = {};
    std::vector<std::filesystem::path> excluded = {};  ///< What no image may hold, such as the job records.
    std::filesystem::path command = {};            ///< A program with trainspec's verbs, for when none is on the PATH.
    std::function<void()> before_building = {};    ///< It may throw, to save a build that would be of no use.
    std::filesystem::path snapshot = {};           ///< A folder in which `Source::keep_in` may have left the source.
    std::set<std::filesystem::path> written = {};  ///< What earlier jobs made. It is packed only if the job names it.
};

struct Built {
    std::string image;  ///< By digest, unless it was a ready one.
    std::optional<workspace::Provenance> provenance;

    /// For the result of the verb build.
    void describe(Json& details) const {
        details["image"] = image;
        if (provenance) details.update({{"commit", provenance->commit}, {"dirty", provenance->dirty}});
    }
};

/// Building images and asking registries, which need libarchive and libcurl.
struct ImageService {
    Built (*build)(const Job&, const Settings&, const BuildOptions&);
    /// Copies the source into a snapshot's folder, for an image that is built later.
    void (*keep_source)(const Job&, const Settings&, const BuildOptions&, const fs::path& snapshot);
    /// Whether the image's registry has that tag or digest.
    bool (*exists)(const std::string& image, const std::string& reference, const Monitor&);
};

/// Throws a `PlatformError` if the program was built without it.
inline const ImageService& service() {
    if (included<ImageService>().empty()) refuse_left_out("image builds and registries");
    return *included<ImageService>().front();
}

}  // namespace trainspec::detail::images
