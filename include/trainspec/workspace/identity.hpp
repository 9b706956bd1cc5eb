#pragma once

#include <map>
#include <string>
#include <system_error>

#include <trainspec/detail/sha256.hpp>
#include <trainspec/workspace/mentions.hpp>

namespace trainspec::detail::workspace {

/// A hash of the project's source and configuration files, and of the job's programs. Notes and data do not count, nor
/// do the files in `written`, which jobs have made.
inline std::string code_digest(const Project& project, const Settings& settings, const ProjectFiles& listed,
                               const Paths& written) {
    const Mentions mentions{project, settings};
    std::map<fs::path, fs::path> counted;
    for (const auto& file : listed.files()) {
        const fs::path path = file.first;
        if ((is_source(path) || is_config(path)) && !written.contains(path) && path.stem() != "trainspec")
            counted[path] = project.content_of(path);
    }
    for (const fs::path& path : mentions.paths()) {
        if (mentions.programs().contains(path) || (is_config(path) && !written.contains(path)))
            counted[path] = mentions.content_of(path);
    }
    Sha256 hash;
    for (const auto& [path, content] : counted) {
        if (std::error_code ignored; fs::is_regular_file(content, ignored))
            hash.add(path.lexically_relative(project.folder()).native() + '\0' + sha256_of_file(content));
    }
    return hash.hex();
}

}  // namespace trainspec::detail::workspace
