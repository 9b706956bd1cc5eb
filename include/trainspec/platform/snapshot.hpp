#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/platform/client.hpp>
#include <trainspec/workspace/image/libraries.hpp>
#include <trainspec/workspace/image/program.hpp>
#include <trainspec/workspace/image/source_files.hpp>

// A copy of a job's code, so that an edit or a rebuild changes neither a job that queues nor a sweep's later trials.
// All else beside the code is linked, so a program still finds the files that it seeks from its own place.

namespace trainspec::detail {

inline void copy_into(const fs::path& file, const fs::path& copy) {
    make_folders(copy.parent_path());
    std::error_code error;
    fs::copy_file(file, copy, error);
    if (error) throw std::system_error{error, "cannot copy " + file.native()};
}

inline bool belongs_to_the_system(const fs::path& file) {
    const std::string& path = file.native();
    return path.starts_with("/usr/") || path.starts_with("/bin/") || path.starts_with("/sbin/") ||
           path.starts_with("/lib");
}

/// Whether a command names code of the user's own by its path, and so has something to copy.
inline bool names_own_code(const std::vector<std::string>& argv) {
    return python_code_in(argv) || (!argv.empty() && fs::path{argv[0]}.has_parent_path() && !is_python(argv[0]) &&
                                    !belongs_to_the_system(argv[0]));
}

/// Where the copies are. Each path is empty if there is no such copy.
struct Snapshot {
    std::string program;
    std::string libraries;
    std::string script;  ///< It takes the place of the word that `python_code_in` finds.

    /// What may still be copied.
    struct Room {
        std::uintmax_t entries = std::numeric_limits<std::uintmax_t>::max();
        std::uintmax_t bytes = entries;
    };
    Room room = {};

    /// Copies the code of `settings.command`, which is the whole command as it will be run, unless the folder has a
    /// copy. If it `is_limited`, it throws at more than 5,000 files or 256 MiB.
    static Snapshot take_once(const Settings& settings, const fs::path& folder, bool is_limited = false) {
        const fs::path index = folder / "snapshot.json";
        if (fs::exists(index)) {
            const Json taken = parse_json(read_file(index));
            return {text_at(taken, "/program"), text_at(taken, "/libraries"), text_at(taken, "/script")};
        }
        fs::remove_all(folder);  // Whoever began it was cut off.
        make_folders(folder);
        Snapshot made;
        if (is_limited) made.room = {5000, 256U << 20U};
        const fs::path start = images::working_folder(settings);
        if (const std::optional<std::size_t> word = python_code_in(settings.command)) {
            made.copy_python(settings.command[*word], fs::canonical(start), folder);
        } else if (!is_python(settings.command[0])) {
            made.copy_program(settings.command[0], start, folder);
        }
        write_file(index, to_text({{"program", made.program}, {"libraries", made.libraries}, {"script", made.script}}));
        return made;
    }

    /// Makes a command on this machine run the copies.
    void apply(std::vector<std::string>& argv, Environment& environment) const {
        if (const auto word = python_code_in(argv); word && !script.empty()) argv[*word] = script;
        if (!program.empty()) argv[0] = program;
        const std::optional<std::string> others = lookup(environment, "LD_LIBRARY_PATH");
        if (!libraries.empty()) environment["LD_LIBRARY_PATH"] = libraries + (others ? ':' + *others : "");
    }

private:
    /// `python -m` seeks modules in the working folder. Run as a script, this seeks them in the copy first.
    static constexpr const char* module_runner =
        "import os, runpy, sys\n"
        "sys.path.insert(1, os.getcwd())\n"
        "del sys.argv[0]\n"
        "runpy.run_module(sys.argv[0], run_name='__main__', alter_sys=True)\n";

    void take_room(std::uintmax_t bytes) {
        if (room.entries == 0 || bytes > room.bytes) throw std::length_error{"the code is too large to copy"};
        room = {room.entries - 1, room.bytes - bytes};
    }

    void copy(const fs::path& file, const fs::path& to) {
        std::error_code absent;
        const std::uintmax_t bytes = fs::file_size(file, absent);
        take_room(absent ? 0 : bytes);
        copy_into(file, to);
    }

    void link(const fs::path& file, const fs::path& to) {
        take_room(0);
        fs::create_symlink(file, to);
    }

    static bool is_own_code(const fs::path& folder) {
        std::error_code ignored;
        const auto has = [&](const char* name) { return fs::exists(folder / name, ignored); };
        return !folder.filename().native().starts_with('.') && !has("pyvenv.cfg") && !has("conda-meta") &&
               !has("CMakeCache.txt") && images::holds_code(folder);
    }

    /// `needed` is a file that must be among the copies, and `avoided` the folder that the copies go to.
    void mirror(const fs::path& from, const fs::path& to, const fs::path& needed, const fs::path& avoided) {
        make_folders(to);
        for (const fs::directory_entry& entry :
             fs::directory_iterator{from, fs::directory_options::skip_permission_denied}) {
            const fs::path& path = entry.path();
            if (path.filename() == "__pycache__") continue;
            std::error_code ignored;
            const bool is_folder = entry.is_directory(ignored) && !entry.is_symlink(ignored);
            if (is_folder &&
                (images::is_below(needed, path) || (!images::is_below(avoided, path) && is_own_code(path)))) {
                mirror(path, to / path.filename(), needed, avoided);
            } else if (path == needed || (path.extension() == ".py" && entry.is_regular_file(ignored))) {
                copy(path, to / path.filename());
            } else {
                link(path, to / path.filename());
            }
        }
    }

    void copy_python(const std::string& word, const fs::path& start, const fs::path& folder) {
        const fs::path code = folder / "code";
        if (word == "-m") {
            mirror(start, code, {}, fs::canonical(folder));
            script = code / ".trainspec-run-module.py";
            return write_file(script, module_runner);
        }
        // Only the nodes may have it, or the job's set-up lines may change the folder.
        if (std::error_code ignored; !fs::is_regular_file(start / word, ignored)) return;
        const fs::path file = fs::canonical(start / word);
        const fs::path top = images::is_below(file, start) ? start : file.parent_path();
        mirror(top, code, file, fs::canonical(folder));
        script = code / file.lexically_relative(top);
    }

    /// The project's own libraries go with it: those in the working folder, and those that it finds from its own place.
    void copy_program(const fs::path& given, const fs::path& start, const fs::path& folder) {
        // A bare name may mean another file after the set-up lines, and only the nodes may have an absolute one.
        if (std::error_code ignored; !given.has_parent_path() || (given.is_absolute() && !fs::exists(given, ignored)))
            return;
        program = folder / "program" / given.filename();
        copy(start / given, program);
        const fs::path original = fs::canonical(start / given);
        for (const fs::directory_entry& beside :
             fs::directory_iterator{original.parent_path(), fs::directory_options::skip_permission_denied}) {
            if (beside.path().filename() != given.filename())
                link(beside, folder / "program" / beside.path().filename());
        }
        if (!images::read_binary(original).value_or(images::Binary{}).needs_loader) return;
        for (const auto& [name, file] : images::sought_libraries(original)) {
            if (!images::is_below(file, start) && !images::is_below(file, original.parent_path())) continue;
            libraries = folder / "libraries";
            copy(file, folder / "libraries" / name);
        }
    }
};

/// The snapshot that a job shares with others, if any. One that repeats an earlier job must find its code there.
inline fs::path shared_snapshot(const PendingJob& pending) {
    if (pending.options.repeats.is_null() || fs::exists(pending.snapshot / "snapshot.json")) return pending.snapshot;
    if (names_own_code(pending.settings.argv())) refuse_lost_code(pending.options, "no copy of it is on this machine");
    return {};
}

}  // namespace trainspec::detail
