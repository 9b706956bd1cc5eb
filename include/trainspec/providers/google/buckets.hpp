#pragma once

#include <string>

#include <fmt/format.h>

#include <trainspec/net/retry.hpp>
#include <trainspec/providers/google/api.hpp>

namespace trainspec::detail::google {

/// Makes a private bucket unless the project has it. Bucket names are global, and a stranger who has taken this one
/// may let anybody read it, so only the project's own list of buckets shows who owns it.
inline void ensure_bucket(const Caller& caller, const std::string& bucket, const std::string& project,
                          const std::string& region) {
    const std::string url = "https://storage.googleapis.com/storage/v1/b?project=" + http::quote(project);
    const std::string doing = fmt::format("cannot use the bucket gs://{} (output_dir names another)", bucket);
    const auto is_listed = [&] {
        bool is_found = false;
        for_each_page(
            url + "&prefix=" + http::quote(bucket),
            [&](const std::string& page) {
                return with_retries(caller.monitor, [&] { return call(caller, page, {}, doing); });
            },
            "items", [&](const Json& item) { is_found = is_found || text_at(item, "/name") == bucket; });
        return is_found;
    };
    if (is_listed()) return;

    caller.monitor.tell("making the bucket gs://" + bucket);
    const Json access = {{"uniformBucketLevelAccess", {{"enabled", true}}}, {"publicAccessPrevention", "enforced"}};
    const Json wanted = {{"name", bucket}, {"location", region}, {"iamConfiguration", access}};
    try {
        with_retries(caller.monitor, [&] { return call(caller, url, wanted, doing); });
    } catch (const GoogleError& error) {
        if (error.http_status() != 409) throw;
        // Another submit, or a try whose answer was lost, may have made it.
        if (!is_listed()) throw GoogleError{doing + ": it belongs to another project than " + project, 409, false};
    }
}

}  // namespace trainspec::detail::google
