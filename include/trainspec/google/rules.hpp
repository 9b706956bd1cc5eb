#pragma once

#include <string_view>

#include <trainspec/detail/split.hpp>
#include <trainspec/google/labels.hpp>
#include <trainspec/spec/job_rules.hpp>

// What Vertex AI and AI Platform both demand of a job.
namespace trainspec::detail::rules {

inline void output_is_in_a_bucket(const Settings& settings, std::string_view title, Problems& found) {
    if (settings.output_dir.empty() || settings.output_dir.starts_with("gs://")) return;
    found.error("google-output", "{} writes to Cloud Storage, not to {}; use gs://BUCKET/FOLDER", title,
                shown(settings.output_dir));
}

inline void key_is_in_the_region(const Settings& settings, std::string_view region, Problems& found) {
    if (settings.encryption_key.empty() || region.empty()) return;
    const std::string_view location = split(settings.encryption_key, '/')[3];
    if (location == region) return;
    found.error("google-key-region",
                "the encryption key must be in the job's region, {}, not in {}; use one from there", region, location);
}

inline Problems check_for_google(const Job& job, const Settings& settings, const Site& site) {
    const std::string_view title = site.offering_->title.view();
    Problems found = check_everywhere(job, settings, site);
    labels_suit_google(settings, found);
    output_is_in_a_bucket(settings, title, found);
    key_is_in_the_region(settings, region_of(job, settings), found);
    return found;
}

}  // namespace trainspec::detail::rules
