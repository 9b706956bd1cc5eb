#pragma once

#include <string>
#include <vector>

#include <trainspec/detail/sha256.hpp>
#include <trainspec/google/transfers.hpp>
#include <trainspec/image/program.hpp>

namespace trainspec::detail::vertex {

/// Uploads the job's attached files to its staging folder, and returns where its replicas will find each.
/// A file's place follows from its content, so a job that still queues keeps the version that it was given.
inline std::vector<std::string> upload_attachments(const Settings& settings, const Credentials& credentials,
                                                   const Monitor& monitor) {
    std::vector<std::string> mounted;
    for (const std::string& path : settings.attach) {
        const fs::path file = images::working_folder(settings) / path;
        const google::ObjectPath target = google::ObjectPath::of(settings.staging) / "attached" / sha256_of_file(file);
        google::upload_file(google::Storage{credentials}, file, target, monitor);
        mounted.push_back("/gcs/" + target.bucket + '/' + target.name);
    }
    return mounted;
}

}  // namespace trainspec::detail::vertex
