#pragma once

#include <string>
#include <vector>

#include <trainspec/detail/sha256.hpp>
#include <trainspec/providers/google/storage.hpp>
#include <trainspec/workspace/image/program.hpp>

namespace trainspec::detail::vertex {

/// Uploads the job's attached files to its staging folder, and returns where its replicas will find each.
/// A file's place follows from its content, so a job that still queues keeps the version that it was given.
inline std::vector<std::string> upload_attachments(const Settings& settings, const google::Caller& caller) {
    std::vector<std::string> mounted;
    for (const std::string& path : settings.attach) {
        const fs::path file = images::working_folder(settings) / path;
        const ObjectPath target = ObjectPath::of(settings[option::staging]) / "attached" / sha256_of_file(file);
        google::Storage{caller}.upload_file(file, target);
        mounted.push_back(target.mounted());
    }
    return mounted;
}

}  // namespace trainspec::detail::vertex
