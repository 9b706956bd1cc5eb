#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/spec/dataset.hpp>
#include <trainspec/spec/schemes.hpp>
#include <trainspec/task/job_environment.hpp>
#include <trainspec/task/task.hpp>

// The same call gives a local folder on a laptop and the mounted one in the cloud.
namespace trainspec::detail {

/// The folder that stands for all buckets of the URI's scheme, where a variable names one.
inline std::optional<std::string> chosen_mount(std::string_view uri) {
    const UriScheme* const scheme = scheme_of(uri);
    return scheme == nullptr ? std::nullopt : lookup(scheme->mount_variable);
}

/// Where a platform keeps the job's checkpoint folder and one URI alike, this is the place in that folder.
inline std::optional<std::string> mirrored_path(std::string_view place) {
    const std::optional<std::string> uri = lookup("TRAINSPEC_CHECKPOINT_URI");
    const std::optional<std::string> folder = lookup("AIP_CHECKPOINT_DIR");
    if (!uri || !folder || !(std::string{place} + '/').starts_with(*uri + '/')) return std::nullopt;
    return *folder + std::string{place.substr(uri->size())};
}

inline fs::path mounted_path(std::string_view place) {
    std::string path{place};
    if (const std::optional<std::string> mirrored = mirrored_path(place)) {
        path = *mirrored;
    } else if (is_uri(place)) {
        const UriScheme* const scheme = scheme_of(place);
        const std::string mount = chosen_mount(place).value_or(scheme == nullptr ? "" : scheme->mount);
        if (!fs::is_directory(mount)) {
            std::string known;
            for (const UriScheme* one : listed_uri_schemes) {
                if (*one->mount == '\0') continue;
                known.append("; ")
                    .append(one->name)
                    .append(":// can be, at ")
                    .append(one->mount)
                    .append(" or at ")
                    .append(one->mount_variable);
            }
            throw InvalidEnvironment{path + " is not mounted here" + known};
        }
        path = mount + path.substr(path.find("://") + 2);
    }
    while (path.size() > 1 && path.back() == '/') path.pop_back();
    return path;
}

inline fs::path data_path(std::string_view name, std::string_view fallback) {
    const std::string variable = dataset_variable(name);
    if (const std::optional<std::string> place = lookup(job_environment(), variable)) return mounted_path(*place);
    if (!fallback.empty()) return mounted_path(fallback);
    throw InvalidEnvironment{variable + " is not set: the job has no dataset " + std::string{name}};
}

inline fs::path output_path(const char* variable, const char* fallback) {
    fs::path folder = mounted_path(lookup(job_environment(), variable).value_or(fallback));
    make_folders(folder);
    return folder;
}

inline fs::path log_path() { return output_path("AIP_TENSORBOARD_LOG_DIR", "output/logs"); }

}  // namespace trainspec::detail
