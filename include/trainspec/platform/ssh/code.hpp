#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/base64.hpp>
#include <trainspec/platform/snapshot.hpp>
#include <trainspec/platform/ssh/rules.hpp>
#include <trainspec/workspace/image/archive.hpp>
#include <trainspec/workspace/image/context_builder.hpp>

namespace trainspec::detail::ssh {

/// The files that a job needs on its hosts, and its command there. They are laid out as a tree:
///
///     app/       from the working folder; each job gets a copy of this to run in
///     program/   a compiled program
///     lib/       its libraries
///     libc/      its C library, for a host whose own is too old
struct Code {
    images::Context tree;
    std::vector<std::string> command;
    std::optional<Architecture> architecture = {};  ///< Of the compiled program.
};

/// Chooses what to send. A program that is named without a path, or that is the system's, is the host's own.
class CodeGatherer {
public:
    CodeGatherer(const Settings& settings, const std::vector<fs::path>& excluded)
        : settings_{settings}, source_{existing_folder(settings), images::with_own_secrets(excluded, settings)} {}

    [[nodiscard]] Code gather() {
        code_ = {{{"app", {}}}, settings_.command};
        if (!runs_image(settings_)) add_command();
        for (const std::string& path : settings_[option::files]) {
            if (!runs_image(settings_)) add_named(path);
        }
        for (const Dataset& dataset : settings_.datasets) {
            if (!dataset.path.empty() && !dataset.path.starts_with('/')) add_named(dataset.path);
        }
        for (const std::string& path : settings_.attach) {
            if (!fs::is_regular_file(source_.root() / path)) refuse_missing(path);
            code_.tree["app/" + images::normal_path(path)] = images::file_member(source_.root() / path);
        }
        return std::move(code_);
    }

private:
    static fs::path existing_folder(const Settings& settings) {
        fs::path folder = images::working_folder(settings);
        if (!fs::is_directory(folder))
            throw InvalidSpec{"[image-source] there is no working folder " + shown(folder.native())};
        return folder;
    }

    [[noreturn]] void refuse_missing(const std::string& path) const {
        throw InvalidSpec{fmt::format("[image-source] the hosts need {}, which {}", shown(path),
                                      fs::exists(source_.root() / path)
                                          ? "is left out by .dockerignore, or may hold secrets"
                                          : "is not in " + source_.root().native())};
    }

    void add_named(const std::string& path) {
        const std::string normal = images::normal_path(path);
        source_.add_to(code_.tree, "app/", normal, !normal.empty());
        const auto first = code_.tree.lower_bound("app/" + normal);
        if (first == code_.tree.end() || !first->first.starts_with("app/" + normal)) refuse_missing(path);
    }

    /// A script runs in a copy of the working folder. One that is named by a path outside that is the host's own.
    void add_script(std::size_t position) {
        // The script may be the first of the job's arguments, which stay as they are.
        std::string word = settings_.argv()[position];
        if (word.starts_with('/')) {
            const fs::path file = fs::weakly_canonical(word);
            if (!images::is_below(file, source_.root()) || position >= code_.command.size()) return;
            word = code_.command[position] = "./" + file.lexically_relative(source_.root()).native();
        }
        if (!settings_.output_dir.empty() && !is_uri(settings_.output_dir))
            source_.leave_out_output(settings_.output_dir);
        source_.add_to(code_.tree, "app/");
        if (word == "-m") return;
        if (images::normal_path(word).starts_with("../"))
            throw InvalidSpec{fmt::format(
                "[image-source] {} is outside the working folder, which is what the hosts get; give working_dir",
                shown(word))};
        if (!code_.tree.contains("app/" + images::normal_path(word))) add_named(word);
    }

    void add_command() {
        const std::vector<std::string> argv = settings_.argv();
        const fs::path program = argv[0];
        const fs::path file = source_.root() / program;
        const bool is_sent = program.has_parent_path() && !belongs_to_the_system(program) && !is_python(argv[0]) &&
                             (program.is_relative() || fs::exists(file));
        if (const std::optional<std::size_t> script = python_code_in(argv)) {
            add_script(*script);
            code_.command = images::interpreted_here(code_.command, source_.root());
        } else if (is_shell(argv[0]) && argv.size() > 1 && !argv[1].starts_with('-')) {
            add_script(1);
        } else if (is_sent) {
            if (!fs::is_regular_file(file)) refuse_missing(program);
            const std::optional<images::Binary> binary = images::read_binary(file);
            !binary&& images::is_below(fs::weakly_canonical(file), source_.root()) ? add_script(0)
                                                                                   : add_program(file, binary);
        } else if (starts_python(argv) && is_shell(argv[0])) {
            add_folder_for_shell_line();
        }
    }

    /// A line such as `cd src && python train.py` needs the folder if it names one of its scripts.
    void add_folder_for_shell_line() {
        for (const std::vector<std::string>& words : commands_in(settings_.argv())) {
            if (python_code_in(words)) return source_.add_to(code_.tree, "app/");
        }
    }

    void add_program(const fs::path& file, const std::optional<images::Binary>& binary) {
        code_.tree["program/" + file.filename().native()] = {images::Member::Kind::file, file};
        if (!binary) return;
        if (!binary->architecture) images::binary_for(Architecture::x86_64, file);  // It throws.
        code_.architecture = binary->architecture;
        if (binary->needs_loader) add_libraries(images::libraries_of(file));
        for (const std::string& name : settings_[option::libraries]) {
            const fs::path library = images::find_library(name, source_.root());
            add_libraries(images::libraries_of(library));
            add_libraries({{library.filename(), library}});
        }
    }

    void add_libraries(const images::Libraries& libraries) {
        for (const auto& [name, file] : libraries) {
            const std::string place = name.starts_with("ld-linux")
                                          ? "libc/ld.so"
                                          : (images::is_among(name, images::c_libraries) ? "libc/" : "lib/") + name;
            code_.tree[place] = {images::Member::Kind::file, file};
        }
    }

    const Settings& settings_;
    images::SourceTree source_;
    Code code_;
};

inline void keep_copy(Code code, const fs::path& folder) {
    fs::remove_all(folder);  // Whoever began it was cut off.
    make_folders(folder);
    Json members = Json::array();
    for (auto& [path, member] : code.tree) {
        if (member.kind == images::Member::Kind::file && !belongs_to_the_system(member.content)) {
            copy_into(member.content, folder / path);
            member.content = folder / path;
        }
        // A file's name need not be UTF-8.
        members.push_back(
            {to_base64(path), static_cast<int>(member.kind), to_base64(member.content), member.is_executable});
    }
    write_file(folder / "code.json",
               to_text({{"tree", members},
                        {"command", code.command},
                        {"architecture", code.architecture ? Json(static_cast<int>(*code.architecture)) : Json{}}},
                       -1));
}

inline Code read_copy(const fs::path& folder) {
    const Json json = parse_json(read_file(folder / "code.json"));
    Code code{{}, json.at("command")};
    if (!json.at("architecture").is_null())
        code.architecture = static_cast<Architecture>(json.at("architecture").get<int>());
    const auto bytes = [](const Json& text) { return from_base64(text.get<std::string>()).value_or(""); };
    for (const Json& row : json.at("tree"))
        code.tree[bytes(row.at(0))] = {static_cast<images::Member::Kind>(row.at(1).get<int>()), bytes(row.at(2)),
                                       row.at(3)};
    return code;
}

/// A sweep's trials and a job's later places must run the code of the first moment. So with a `snapshot` folder, the
/// first call copies the code there, apart from the system's libraries, and later calls take that.
inline Code code_of(const Settings& settings, const std::vector<fs::path>& excluded, const fs::path& snapshot) {
    if (snapshot.empty()) return CodeGatherer{settings, excluded}.gather();
    const fs::path folder = snapshot / "for-hosts";
    if (!fs::exists(folder / "code.json")) keep_copy(CodeGatherer{settings, excluded}.gather(), folder);
    return read_copy(folder);
}

}  // namespace trainspec::detail::ssh
