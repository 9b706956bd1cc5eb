#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/google/options.hpp>
#include <trainspec/cloud/google/rules.hpp>
#include <trainspec/cloud/google/schemes.hpp>
#include <trainspec/detail/crc32c.hpp>
#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/engine/platform_rules.hpp>
#include <trainspec/engine/substitution.hpp>
#include <trainspec/format/overlay.hpp>
#include <trainspec/workspace/image/program.hpp>
#include <trainspec/workspace/image/rules.hpp>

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

/// The job's own variables, and one for each dataset.
inline std::vector<NamedText> variables_of(const Settings& settings) {
    std::vector<NamedText> variables = settings.env;
    for (const auto& [name, path, uri] : settings.datasets) {
        variables.push_back({dataset_variable(name), uri.empty() ? path : uri});
    }
    return variables;
}

inline void datasets_are_mounted(const Settings& settings, Problems& found) {
    for (const auto& [name, path, uri] : settings.datasets) {
        if (uri.empty() || uri.starts_with("gs://")) continue;
        found.error("vertex-dataset", "Vertex AI mounts only Cloud Storage, not {}; copy {} to gs://", shown(uri),
                    shown(name));
    }
}

inline void attachments_can_travel(const Settings& settings, Problems& found) {
    if (settings.attach.empty() || settings[option::staging].starts_with("gs://")) return;
    found.error("staging", "attached files reach Vertex AI through Cloud Storage; add staging(\"gs://BUCKET/FOLDER\")");
}

inline void secrets_are_in_reach(const Settings& settings, Problems& found) {
    for (const auto& [name, reference] : settings.secrets) {
        if (!parse_secret_reference(reference).scheme->is_injected) continue;
        found.error("secret-place", "the secret {} is in {}, out of Vertex AI's reach; keep it in Secret Manager", name,
                    parse_secret_reference(reference).scheme->title);
    }
}

inline constexpr std::size_t most_variables = 100;

inline void variables_suit_vertex(const Settings& settings, Problems& found) {
    if (const std::size_t count = variables_of(settings).size(); count > most_variables) {
        found.error("vertex-env", "Vertex AI takes {} variables, not {}; move some to a file", most_variables, count);
    }
    for (const auto& [name, value] : settings.env) {
        if (value.empty()) {
            found.error("vertex-env", "variable {} is empty, and Vertex AI needs a value; give one or drop it",
                        shown(name));
        }
    }
}

inline void arguments_are_short_enough(const Settings& settings, Problems& found) {
    constexpr std::size_t most = 100'000;
    std::size_t total = 0;
    for (const std::string& argument : settings.argv()) total += count_characters(argument);
    if (total > most) {
        found.error("vertex-args", "Vertex AI takes {} characters of arguments, not {}; move some to a file", most,
                    total);
    }
}

/// Google documents `$(X)` and its escape for variables only, and says nothing of `$$` by itself.
inline void dollars_are_unambiguous(const Settings& settings, Problems& found) {
    int position = 0;
    for (const std::string& argument : settings.argv()) {
        ++position;
        if (argument.find("$(") == std::string::npos && argument.find("$$") == std::string::npos) continue;
        found.warning("vertex-dollar",
                      "word {} of the command holds $( or $$, which Vertex AI may expand; pass it in a file", position);
    }
    for (const auto& [name, value] : settings.env) {
        if (value.find("$$") == std::string::npos) continue;
        found.warning("vertex-dollar", "variable {} holds $$, which Vertex AI may turn into $; pass it in a file",
                      shown(name));
    }
}

inline void timeout_suits_the_capacity(const Settings& settings, Capacity capacity, Problems& found) {
    constexpr std::chrono::days week{7};
    if (!settings.timeout || *settings.timeout <= week || *settings.timeout > longest_duration) return;
    const std::string asked = format_duration(*settings.timeout);
    if (capacity == Capacity::flex_start) {
        found.error("flex-start-timeout", "a flex_start job runs for at most 7d, not {}; ask for 7d", asked);
    } else {
        found.warning("vertex-timeout", "a timeout of {} is past the default of 7d, and Google states no maximum",
                      asked);
    }
}

/// Vertex AI's own time limit for a job that gives none.
inline constexpr std::chrono::seconds default_timeout = std::chrono::days{7};

inline constexpr CostCap cost_cap{sites::vertex, default_timeout};

/// Submitting adds one of trainspec's own.
inline void labels_leave_room(const Settings& settings, Problems& found) {
    if (settings.labels.size() != rules::most_google_labels) return;
    found.warning("vertex-labels", "run adds a label to find the job by, and Vertex AI takes no 65th; drop one");
}

// Warnings, since an overlay can supply what is missing.
inline void integrations_have_their_needs(const Settings& settings, Problems& found) {
    if (!settings[option::tensorboard].empty() &&
        (settings[option::service_account].empty() || settings.output_dir.empty())) {
        found.warning("vertex-tensorboard",
                      "TensorBoard reads the logs under output_dir as the service_account; give both");
    }
    if (!settings[option::nfs].empty() && settings[option::network].empty()) {
        found.warning("vertex-nfs",
                      "an NFS share is reached through the job's network, and it has none; add network(...)");
    }
}

inline void retries_are_vertex_ais_own(const Settings& settings, Problems& found) {
    if (settings.retries.value_or(0) <= 0) return;
    found.warning(
        "vertex-retries",
        "Vertex AI takes no number of retries: it restarts the whole job up to 3 times after the exit statuses 6, "
        "11, 134 and 139, and after a lost machine, but not after other crashes");
}

/// Google documents two sources of images.
inline void image_is_in_reach(const Settings& settings, Problems& found) {
    const std::string image = images::image_or_repository(settings);
    const std::string_view host = rules::split_image(image).host;
    if (host.empty() || host.ends_with("docker.pkg.dev") || host.ends_with("gcr.io") || host.ends_with("docker.io") ||
        host == "registry.hub.docker.com" || image == rules::placeholder_image) {
        return;
    }
    found.warning(
        "vertex-registry",
        "Vertex AI pulls from Artifact Registry and Docker Hub, and may not reach {}; copy the image to one of those",
        shown(host));
}

inline void secrets_have_an_account(const Settings& settings, Problems& found) {
    for (const auto& [name, reference] : settings.secrets) {
        if (!settings[option::service_account].empty() ||
            !parse_secret_reference(reference).is_in(google::secret_scheme))
            continue;
        found.warning("vertex-secret",
                      "Vertex AI's own account probably cannot read the secret {}; add a service_account that may",
                      name);
    }
}

/// Only an entry script can keep the chief waiting.
inline void chief_can_wait(const Settings& settings, Problems& found) {
    const bool has_command = !settings.command.empty() && settings[option::python_packages].empty();
    if (has_command || settings[option::wait_for_ranks] <= std::chrono::seconds{0}) return;
    found.warning("option-ignored",
                  "Vertex AI ends the job with its chief, and wait_for_ranks needs a command to start from a shell; "
                  "add command(...), without python_packages");
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_for_google(job, settings, sites::vertex);
    variables_suit_vertex(settings, found);
    datasets_are_mounted(settings, found);
    images::container_can_start(job, settings, "Vertex AI", found);
    attachments_can_travel(settings, found);
    secrets_are_in_reach(settings, found);
    secrets_have_an_account(settings, found);
    image_is_in_reach(settings, found);
    retries_are_vertex_ais_own(settings, found);
    arguments_are_short_enough(settings, found);
    dollars_are_unambiguous(settings, found);
    timeout_suits_the_capacity(settings, job.cluster().cluster().capacity(), found);
    integrations_have_their_needs(settings, found);
    labels_leave_room(settings, found);
    chief_can_wait(settings, found);
    rules::overlays_are_objects(settings, on::vertex, found);
    if (found.ok()) placeholders_suit_vertex(settings, found);
    if (found.ok()) cost_cap.check(job, settings, found);
    return found;
}

}  // namespace trainspec::detail::vertex
