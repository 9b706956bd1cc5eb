#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/crc32c.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/placeholder_rules.hpp>
#include <trainspec/providers/google/options.hpp>
#include <trainspec/providers/google/schemes.hpp>
#include <trainspec/workspace/image/program.hpp>

// Where a job's outputs go. Its overlays must be JSON objects.

namespace trainspec::detail::vertex {

/// The request's `baseOutputDirectory`; empty if it has none.
inline std::string output_uri(const Settings& settings) {
    if (settings.overlays.empty()) return settings.output_dir;
    Json body;
    body["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"] = settings.output_dir;
    return text_at(with_overlays(body, settings, on::vertex), "/jobSpec/baseOutputDirectory/outputUriPrefix");
}

/// The same folder as the replicas can open it.
inline std::string mounted_output(const Settings& settings) {
    const std::string uri = output_uri(settings);
    return uri.starts_with("gs://") ? images::normal_path(google::uri_scheme.mount + uri.substr(4)) : "";
}

inline bool takes_default_bucket(const Settings& settings) {
    return !settings[option::no_output] && output_uri(settings).empty();
}

/// A bucket's name has at most 63 characters, no colon and no "google", and one with a dot needs a verified domain. A
/// hash stands for a project's id that would break those rules.
inline std::string default_bucket(const std::string& project, const std::string& region) {
    std::string name = fmt::format("trainspec-{}-{}", project, region);
    if (name.size() <= 63 && !holds_any(project, {".", ":", "google", "g00gle"})) return name;
    return fmt::format("trainspec-{:08x}-{}", crc32c(project), region);
}

/// The pools of a job file after the first are an overlay, whose commands and variables get the same values.
inline void placeholders_have_values(Settings settings, const std::string& path, std::string_view why_not,
                                     Problems& found) {
    for (const auto& [platform, text] : settings.overlays) {
        if (platform == on::vertex.name) settings.env.push_back({"", text});
    }
    rules::placeholders_have_values(settings, path, why_not, found);
}

inline void placeholders_suit_vertex(const Settings& settings, Problems& found) {
    if (overlay_mentions(settings, on::vertex, "studySpec")) {
        return placeholders_have_values(
            settings, "",
            "the trials of Vertex AI's own tuner would share it; read AIP_MODEL_DIR, or use a grid or a random search",
            found);
    }
    // The name of the default bucket is not known yet, and is never code for a shell.
    const std::string path = takes_default_bucket(settings) ? google::uri_scheme.mount : mounted_output(settings);
    placeholders_have_values(settings, path, "the job has no_output; drop that, or add output_dir", found);
}

}  // namespace trainspec::detail::vertex
