#pragma once

#include <string>

#include <trainspec/image/libraries.hpp>
#include <trainspec/platform/slurm/rules.hpp>

// Copies what a rebuild would change while the job queues, and tells the script by variables.

namespace trainspec::detail::slurm {

inline void copy_into(const fs::path& file, const fs::path& copy) {
    make_folders(copy.parent_path());
    std::error_code error;
    fs::copy_file(file, copy, error);
    if (error) throw std::system_error{error, "cannot copy " + file.native()};
}

inline bool is_below(const fs::path& path, const fs::path& folder) {
    return path.native().starts_with((folder / "").native());
}

/// The project's own libraries go with it: those in the working folder, and those that it finds from its own place.
inline void snapshot_program(const Settings& settings, const fs::path& folder, Environment& variables) {
    const fs::path given = settings.command[0];
    const fs::path start = images::working_folder(settings);
    // A bare name may mean another file after the set-up lines, and Python finds its modules by its own place.
    if (!given.has_parent_path() || images::runs_python(settings)) return;
    // Only the nodes may have it.
    if (std::error_code ignored; given.is_absolute() && !fs::exists(given, ignored)) return;

    copy_into(start / given, folder / "program" / given.filename());
    variables["TRAINSPEC_PROGRAM"] = folder / "program" / given.filename();
    const fs::path program = fs::canonical(start / given);
    if (!images::read_binary(program).value_or(images::Binary{}).needs_loader) return;
    for (const auto& [name, file] : images::sought_libraries(program)) {
        if (!is_below(file, start) && !is_below(file, program.parent_path())) continue;
        copy_into(file, folder / "program/lib" / name);
        variables["TRAINSPEC_LIBRARIES"] = folder / "program/lib";
    }
}

inline void snapshot(const Settings& settings, const fs::path& folder, Environment& variables) {
    if (runtime_of(settings) == Runtime::none) return snapshot_program(settings, folder, variables);
    for (const std::string& path : settings.attach) {
        copy_into(images::working_folder(settings) / path, folder / "attached" / images::normal_path(path));
        variables["TRAINSPEC_ATTACHED"] = folder / "attached";
    }
}

}  // namespace trainspec::detail::slurm
