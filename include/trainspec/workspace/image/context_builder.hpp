#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/workspace/image/context.hpp>
#include <trainspec/workspace/image/dockerfile.hpp>
#include <trainspec/workspace/image/libraries.hpp>

// Gathers a job's build context:
//
//   Dockerfile
//   app/       from the working folder
//   program    a ready executable
//   packed/    its libraries in lib/, and its C library in libc/
//   command/   trainspec itself, for nproc and secrets

namespace trainspec::detail::images {

/// Adds what must not be packed with the working folder: attached files, credentials and files with secrets.
inline std::vector<fs::path> with_own_secrets(std::vector<fs::path> excluded, const Settings& settings) {
    excluded.insert(excluded.end(), settings.attach.begin(), settings.attach.end());
    for (const Cloud* cloud : listed_clouds) {
        const auto key = cloud->credentials_file == nullptr ? std::nullopt : cloud->credentials_file();
        if (key) excluded.push_back(fs::absolute(*key));
    }
    for (const NamedText& secret : settings.secrets) {
        const SecretPlace place = place_of_secret(secret.value);
        if (place.is_in(secret_in_file)) excluded.emplace_back(place.name);
    }
    return excluded;
}

class ContextBuilder {
public:
    /// `excluded` must not be packed.
    ContextBuilder(const Job& job, const Settings& settings, const fs::path& root, std::vector<fs::path> excluded)
        : job_{job}, settings_{settings}, tree_{root, with_own_secrets(std::move(excluded), settings)} {
        if (!settings.output_dir.empty() && !is_uri(settings.output_dir)) tree_.leave_out_output(settings.output_dir);
    }

    /// `command` is the trainspec command, if this machine has one.
    [[nodiscard]] Context gather(const std::optional<fs::path>& command) {
        context_["app"] = {};
        if (runs_python(settings_) || !settings_.cmake.empty()) tree_.add_to(context_, "app/");
        for (const std::string& path : settings_[option::files]) add_named(path);
        if (!settings_.requirements.empty()) add_named(settings_.requirements);
        if (!settings_.cmake.empty()) {
            add_named("CMakeLists.txt");
        } else {
            runs_python(settings_) ? add_script() : add_program();
            for (const std::string& name : settings_[option::libraries]) add_opened_library(name);
        }
        if (packs_trainspec(settings_)) add_command(command);
        context_["Dockerfile"] = {
            Member::Kind::text,
            fmt::format("# For {}\n{}", platform_of(architecture_), dockerfile(job_, settings_, layout_)), false};
        return std::move(context_);
    }

private:
    [[noreturn]] void refuse_missing(const std::string& path) const {
        const std::string why =
            !fs::exists(tree_.root() / path)
                ? "is not in " + (settings_[option::commit].empty() ? tree_.root().native()
                                                                    : "the commit " + settings_[option::commit])
            : fs::is_directory(tree_.root() / path) ? "is a folder, or holds nothing that may be packed"
                                                    : "is left out by .dockerignore, or may hold secrets";
        throw InvalidSpec{fmt::format("[image-source] the image needs {}, which {}", shown(path), why)};
    }

    [[nodiscard]] bool is_attached(const std::string& path) const {
        return std::any_of(settings_.attach.begin(), settings_.attach.end(),
                           [&path](const std::string& other) { return normal_path(other) == normal_path(path); });
    }

    /// What the job names must be there, or the build or the job would fail later and less clearly.
    void add_named(const std::string& path) {
        const std::string name = "app/" + normal_path(path);
        tree_.add_to(context_, "app/", normal_path(path), !normal_path(path).empty());
        const auto first = context_.lower_bound(name);
        if (first == context_.end() || !first->first.starts_with(name)) refuse_missing(path);
        if (first->first == name && first->second.kind == Member::Kind::link &&
            fs::is_regular_file(tree_.root() / path)) {
            first->second = file_member(tree_.root() / path);
        }
    }

    void add_script() {
        const Words argv = settings_.argv();
        const std::string& script = is_python(argv[0]) && argv.size() > 1 ? argv[1] : argv[0];
        if (is_script(script) && !script.starts_with('/') && !is_attached(script)) add_named(script);
    }

    /// The file that a local run would start or, failing that, the one of its name in the working folder.
    [[nodiscard]] fs::path find_executable() const {
        const fs::path program = settings_.command[0];
        for (const fs::path& file :
             {tree_.root() / program, tree_.root() / (program.is_absolute() ? program.filename() : program),
              program.has_parent_path() ? "" : find_program(program.native()).value_or("")}) {
            if (fs::is_regular_file(file)) return file;
        }
        refuse_missing(program);
    }

    void add_program() {
        const fs::path file = find_executable();
        const bool needs_loader = binary_for(architecture_, file).value_or(Binary{}).needs_loader;
        if (needs_loader) add_libraries(libraries_of(file));
        const bool travels_apart = is_attached(settings_.command[0]);
        context_["program"] = travels_apart ? Member{Member::Kind::text} : Member{Member::Kind::file, file};
        layout_.is_dynamic = needs_loader && !travels_apart;
    }

    void add_opened_library(const std::string& name) {
        const fs::path file = find_library(name, tree_.root());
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
    SourceTree tree_;
    Architecture architecture_ = architecture_of(job_.cluster());
    Layout layout_{.is_gathered = true};
    Context context_;
};

}  // namespace trainspec::detail::images
