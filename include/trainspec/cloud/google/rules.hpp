#pragma once

#include <algorithm>
#include <clocale>
#include <cstddef>
#include <cwctype>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/cloud/google/options.hpp>
#include <trainspec/cloud/google/sites.hpp>
#include <trainspec/detail/constexpr_text.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/spec/job_rules.hpp>
#include <trainspec/spec/listed.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/spec/settings.hpp>

namespace trainspec::detail::rules {

inline constexpr std::size_t most_google_labels = 64;

/// Lower-case letters and those of scripts without case. Where the C library has no Unicode tables, the service
/// decides.
inline bool is_label_letter(char32_t code) {
    if (code < 0x80) return is_lower(static_cast<char>(code));
#ifndef __linux__
    return true;
#else
    static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return unicode == nullptr || (::iswalpha_l(code, unicode) != 0 && ::iswupper_l(code, unicode) == 0);
#endif
}

inline void label_text_suits_google(const NamedText& label, std::string_view text, std::string_view part,
                                    Problems& found) {
    std::string refused;
    std::string mended;
    for (std::string_view rest = text; !rest.empty();) {
        const std::optional<char32_t> code = take_character(rest);
        if (!code) return;  // Another rule's business.
        const char ascii = *code < 0x80 ? static_cast<char>(*code) : '\0';
        const bool fine = is_label_letter(*code) || is_digit(ascii) || ascii == '_' || ascii == '-';
        if (!fine && refused.empty()) append_character(refused, *code);
        append_character(mended, fine ? *code : is_upper(ascii) ? static_cast<char32_t>(to_lower(ascii)) : U'_');
    }
    if (refused.empty()) return;
    found.error("google-label",
                "label {}={}: Google's {}s have lower-case letters, digits, _ and -, not {}'{}'; use {}",
                shown(label.name), shown(label.value), part, refused == "." ? "the dot " : "", refused, shown(mended));
}

inline void labels_suit_google(const Settings& settings, Problems& found) {
    if (settings.labels.size() > most_google_labels) {
        found.error("google-label", "Google takes {} labels, not {}; drop some", most_google_labels,
                    settings.labels.size());
    }
    for (const NamedText& label : settings.labels) {
        label_text_suits_google(label, label.name, "key", found);
        label_text_suits_google(label, label.value, "value", found);
        if (is_ascii(label.name[0]) && !is_letter(label.name[0])) {
            found.error("google-label", "label {0}: Google's keys start with a letter; use x{0}", shown(label.name));
        }
    }
}

// What Vertex AI and AI Platform both demand of a job.

inline void image_suits_google(std::string_view image, bool has_gpus, Problems& found) {
    const auto [host, path, tag, digest] = split_image(image);
    if (has_gpus && path.starts_with("vertex-ai/training/") && path.find("-cpu.") != std::string_view::npos) {
        found.warning("image-cpu", "{} has no GPU libraries, so the job's GPUs stay idle; use its -gpu twin",
                      shown(path));
    }
    constexpr std::string_view registry = "-docker.pkg.dev";
    if (!host.ends_with(registry)) return;
    // By its form, since Artifact Registry has more regions than training does.
    const std::string_view location = host.substr(0, host.size() - registry.size());
    const std::vector<std::string_view> wide{"us", "europe", "asia"};
    const bool is_region = location.find('-') != std::string_view::npos && is_digit(location.back());
    if (is_region || std::find(wide.begin(), wide.end(), location) != wide.end()) return;
    std::vector<std::string_view> all = wide;
    for (const catalog::Region& region : google::regions) all.push_back(region.name.view());
    const auto nearer = [location](std::string_view a, std::string_view b) {
        return edit_distance(location, a) < edit_distance(location, b);
    };
    found.error("image-host", "Artifact Registry has no location {}; did you mean {}{}?", shown(location),
                *std::min_element(all.begin(), all.end(), nearer), registry);
}

inline bool runs_module(const Settings& settings) {
    return settings.command.size() >= 3 && settings.command[0].starts_with("python") && settings.command[1] == "-m";
}

/// The words that follow `python3 -m MODULE`.
inline std::vector<std::string> module_arguments(const Settings& settings) {
    std::vector<std::string> words = settings.argv();
    words.erase(words.begin(), words.begin() + 3);
    return words;
}

inline void packages_have_a_module(const Settings& settings, Problems& found) {
    if (settings[option::python_packages].empty() ||
        (runs_module(settings) && settings.processes() == 1 && settings.secrets.empty() && settings.attach.empty()))
        return;
    found.error("python-packages",
                "Google starts a package's module by itself, so the command is python3 -m MODULE, without nproc, "
                "secret or attach");
}

inline void output_is_in_a_bucket(const Settings& settings, std::string_view title, Problems& found) {
    if (settings.output_dir.empty() || settings.output_dir.starts_with("gs://")) return;
    found.error("google-output", "{} writes to Cloud Storage, not to {}; use gs://BUCKET/FOLDER", title,
                shown(settings.output_dir));
}

inline void key_is_in_the_region(const Settings& settings, std::string_view region, Problems& found) {
    const std::string key = settings[option::encryption_key];
    if (key.empty() || region.empty()) return;
    const std::string_view location = split(key, '/')[3];
    if (location == region) return;
    found.error("google-key-region",
                "the encryption key must be in the job's region, {}, not in {}; use one from there", region, location);
}

inline void reservation_suits_the_capacity(const Settings& settings, Capacity capacity, Problems& found) {
    if (!settings[option::reservation].empty() && capacity != Capacity::reserved) {
        found.error("capacity-option",
                    "a reservation is for reserved capacity, not {}; add .capacity(Capacity::reserved)",
                    to_string(capacity));
    }
}

inline Problems check_for_google(const Job& job, const Settings& settings, const Site& site) {
    const std::string_view title = site.offering_->title.view();
    Problems found = check_everywhere(job, settings, site);
    image_suits_google(settings.image.empty() ? settings.repository : settings.image,
                       catalog::is_gpu(job.cluster().hardware(Role::chief).accelerator), found);
    options_mean_something(settings, "Vertex AI", found);
    reservation_suits_the_capacity(settings, job.cluster().cluster().capacity(), found);
    packages_have_a_module(settings, found);
    labels_suit_google(settings, found);
    output_is_in_a_bucket(settings, title, found);
    key_is_in_the_region(settings, region_of(job, settings), found);
    return found;
}

}  // namespace trainspec::detail::rules

namespace trainspec::detail::google {

/// Artifact Registry's paths are PROJECT/REPOSITORY/IMAGE, where a project in a domain takes two parts.
inline void repository_names_the_image(const Settings& settings, Problems& found) {
    const auto [host, path, tag, digest] = rules::split_image(settings.repository);
    const std::vector<std::string_view> parts = split(path, '/');
    const std::size_t least = parts[0].find('.') == std::string_view::npos ? 3 : 4;
    if (!host.ends_with("-docker.pkg.dev") || parts.size() >= least) return;
    found.error(
        "image-name",
        "Artifact Registry takes PROJECT/REPOSITORY/IMAGE, and the image's name is missing; write it like {}/{}trainer",
        shown(settings.repository), parts.size() + 1 == least ? "" : "REPOSITORY/");
}

inline constexpr BuildRules build_rules{repository_names_the_image};

}  // namespace trainspec::detail::google
