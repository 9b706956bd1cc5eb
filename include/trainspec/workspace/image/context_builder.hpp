#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/workspace/image/build_options.hpp>
#include <trainspec/workspace/image/dockerfile.hpp>
#include <trainspec/workspace/image/libraries.hpp>
#include <trainspec/workspace/outgoing.hpp>

// Gathers a job's build context:
//
//   Dockerfile
//   app/       from the working folder
//   program    a ready executable
//   packed/    its libraries in lib/, and its C library in libc/
//   command/   trainspec itself, for nproc and secrets

namespace trainspec::detail::images {

using workspace::Member;

class ContextBuilder {
public:
    ContextBuilder(const Job& job, const Settings& settings, const workspace::Project& project,
                   const BuildOptions& options)
        : job_{job},
          settings_{settings},
          project_{project},
          options_{options},
          outgoing_{project, settings, options.excluded, project.folder(), context_} {}

    /// `command` is the trainspec command, if this machine has one.
    [[nodiscard]] workspace::Tree gather(const std::optional<fs::path>& command) {
        for (const std::string& path : settings_[option::files]) outgoing_.add_named(path);
        if (!settings_.cmake.empty()) {
            outgoing_.add_project({project_, settings_}, options_.written);
            outgoing_.add_named("CMakeLists.txt");
        } else {
            add_code();
            for (const std::string& name : settings_[option::libraries]) add_opened_library(name);
        }
        if (!settings_.requirements.empty()) outgoing_.add_named(settings_.requirements);
        outgoing_.tell_what_stays(options_.monitor);
        if (packs_trainspec(settings_)) add_command(command);
        context_["Dockerfile"] = {
            Member::Kind::text,
            fmt::format("# For {}\n{}", platform_of(architecture_), dockerfile(job_, settings_, layout_)), false};
        return std::move(context_);
    }

private:
    [[nodiscard]] bool is_attached(const std::string& path) const {
        return std::any_of(settings_.attach.begin(), settings_.attach.end(),
                           [&path](const std::string& other) { return normal_path(other) == normal_path(path); });
    }

    /// Only the user's own compiled program travels without the project.
    void add_code() {
        const workspace::Mentions mentions{project_, settings_};
        const fs::path program = runs_base_program(settings_) ? "" : find_executable(mentions);
        if (!program.empty()) add_program(program);
        layout_.has_project = program.empty() || !workspace::own_compiled_program(program);
        if (!layout_.has_project) return;
        outgoing_.add_project(mentions, options_.written);
        for (const fs::path& other : mentions.programs()) {
            const fs::path file = mentions.content_of(other);
            if (outgoing_.has(other) && binary_for(architecture_, file).value_or(Binary{}).needs_loader)
                add_libraries(libraries_of(file));
        }
        // What the job names must be there, or it would fail later and less clearly.
        const Words argv = settings_.argv();
        const std::string& script = is_python(argv[0]) && argv.size() > 1 ? argv[1] : argv[0];
        if (is_script(script) && !script.starts_with('/') && !is_attached(script)) outgoing_.add_named(script);
    }

    /// The file that a local run would start or, failing that, the one of its name in the working folder.
    [[nodiscard]] fs::path find_executable(const workspace::Mentions& mentions) const {
        const fs::path program = settings_.command[0];
        const fs::path& folder = project_.folder();
        for (const fs::path& file : {folder / program, folder / (program.is_absolute() ? program.filename() : program),
                                     program.has_parent_path() ? "" : find_program(program.native()).value_or("")}) {
            fs::path content = mentions.content_of(file.lexically_normal());
            if (fs::is_regular_file(content)) return content;
        }
        throw InvalidSpec{fmt::format("[image-source] the job needs {}, which is not in {}", shown(program.native()),
                                      folder.native())};
    }

    void add_program(const fs::path& file) {
        const bool needs_loader = binary_for(architecture_, file).value_or(Binary{}).needs_loader;
        if (needs_loader) add_libraries(libraries_of(file));
        const bool travels_apart = is_attached(settings_.command[0]);
        context_["program"] = travels_apart ? Member{Member::Kind::text} : Member{Member::Kind::file, file};
        layout_.is_dynamic = needs_loader && !travels_apart;
    }

    void add_opened_library(const std::string& name) {
        const fs::path file = find_library(name, project_.folder());
        binary_for(architecture_, file);
        Libraries all = libraries_of(file);
        all[file.filename()] = file;
        add_libraries(all);
    }

    void add_libraries(const Libraries& libraries) {
        layout_.has_libraries = true;
        context_["packed/lib"] = context_["packed/libc"] = {};
        const std::string left_out = libraries_left_out(base_of(job_, settings_));
        for (const auto& [name, file] : libraries) {
            if (is_among(name, left_out)) continue;
            context_[is_among(name, c_libraries) ? "packed/libc" + fs::absolute(file).lexically_normal().native()
                                                 : "packed/lib/" + name] = {Member::Kind::file, file};
        }
    }

    /// With its own loader and libraries, out of the trainer's sight, so that it runs in any base that has a shell.
    void add_command(const std::optional<fs::path>& command) {
        if (!command) {
            throw InvalidSpec{
                "[image-source] for nproc and secrets the image needs the trainspec command, which is not on the PATH"};
        }
        if (!binary_for(architecture_, *command).value_or(Binary{}).needs_loader) {
            context_["command/bin/trainspec"] = {Member::Kind::file, *command};
            return;
        }
        context_["command/lib/trainspec/trainspec"] = {Member::Kind::file, *command};
        for (const auto& [name, file] : libraries_of_command(*command)) {
            context_["command/lib/trainspec/" + (name.starts_with("ld-") ? "ld.so" : name)] = {Member::Kind::file,
                                                                                               file};
        }
        context_["command/bin/trainspec"] = {Member::Kind::text,
                                             "#!/bin/sh\nhome=/usr/local/lib/trainspec\n"
                                             "exec $home/ld.so --library-path $home $home/trainspec \"$@\"\n"};
    }

    const Job& job_;
    const Settings& settings_;
    const workspace::Project& project_;
    const BuildOptions& options_;
    workspace::Tree context_;
    workspace::Outgoing outgoing_;
    Architecture architecture_ = architecture_of(job_.cluster());
    Layout layout_{.is_gathered = true};
};

}  // namespace trainspec::detail::images
