#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/spec/job_rules.hpp>
#include <trainspec/workspace/image/base.hpp>
#include <trainspec/workspace/image/program.hpp>

// What can be told of an image without reading a file.

namespace trainspec::detail::images {

inline void path_is_in_the_context(const std::string& path, Problems& found) {
    if (!path.empty() && !path.starts_with('/') && !(normal_path(path) + '/').starts_with("../")) return;
    found.error("dockerfile-path", "{} is outside the build context; give a path below the working folder",
                shown(path));
}

/// COPY expands variables, quotes and wildcards even in its JSON form, and builders differ on how to escape them.
inline void path_can_be_copied(std::string_view path, Problems& found) {
    if (path.find_first_of("$\\\"'*?[") != std::string_view::npos || rules::has_control(path)) {
        found.error("dockerfile-path", "COPY cannot name {}: it reads $ \\ \" ' * ? and [ as syntax; rename the file",
                    shown(path));
    }
}

inline void paths_suit_the_context(const Settings& settings, Problems& found) {
    std::vector<std::string> copied = settings[option::files];
    if (!settings.requirements.empty()) copied.push_back(settings.requirements);
    for (const std::string& path : copied) {
        path_is_in_the_context(path, found);
        path_can_be_copied(path, found);
    }
    const std::vector<std::string> argv = settings.argv();
    const std::string& program = is_python(argv[0]) && argv.size() > 1 ? argv[1] : argv[0];
    if (!runs_python(settings)) path_can_be_copied(program, found);
    if (!program.starts_with('/') && !program.empty()) path_is_in_the_context(program, found);
}

inline void packages_are_names(const std::vector<std::string>& names, Problems& found) {
    for (const std::string& name : names) {
        if (!name.empty() && rules::is_word(name.substr(0, 1), "") && rules::is_word(name, "+-.:=~/*")) continue;
        found.error("image-package", "apt has no package like {}; give one NAME or NAME=VERSION at a time",
                    shown(name));
    }
}

inline void driver_stays_out(const Settings& settings, Problems& found) {
    for (const std::string& library : settings[option::libraries]) {
        if (!is_among(std::string{program_name(library)}, driver_libraries)) continue;
        found.error("image-library", "{} is part of NVIDIA's driver, which the job's machine supplies; drop it",
                    shown(library));
    }
}

inline void cmake_builds_the_program(const Settings& settings, Problems& found) {
    if (settings.cmake.empty()) {
        if (settings[option::build_packages].empty() && settings[option::compiler_image].empty()) return;
        found.error("image-cmake", "build_packages and compiler_image are for cmake(TARGET); add it, or drop them");
    } else if (runs_python(settings)) {
        found.error("image-cmake", "cmake builds the command's program, and this one is Python; drop cmake");
    } else if (const std::string& target = settings.cmake[0];
               target.empty() || target[0] == '-' || !rules::is_word(target, "_.+-")) {
        found.error("image-cmake", "cmake takes a target's name first, not {}; its arguments follow", shown(target));
    }
}

inline void one_image_suits_all_roles(const Checked& shape, const Settings& settings, Problems& found) {
    const Architecture chief = architecture_of(shape);
    for (const Role role : roles) {
        const Hardware hardware = shape.hardware(role);
        if (role == Role::reduction_server || hardware.machine_type.empty() || hardware.architecture == chief) continue;
        found.error("image-architecture",
                    "one image runs in every role, and the chief is {} but the {} {}; use one kind", platform_of(chief),
                    to_string(role), platform_of(hardware.architecture));
    }
    if (chief == Architecture::arm64 && settings.base_image.empty() && !settings[option::tensorflow].empty()) {
        found.error("image-architecture", "TensorFlow publishes no image for {}; give a base_image",
                    platform_of(chief));
    }
    const bool has_tpu = shape.hardware(Role::chief).chips + shape.hardware(Role::worker).chips != 0;
    if (has_tpu && settings.base_image.empty() && settings.requirements.empty() &&
        settings[option::libraries].empty()) {
        found.warning("image-tpu",
                      "a TPU needs the libtpu that suits your framework; name it in requirements or libraries");
    }
}

/// For a job whose image is to be made.
inline void image_can_be_made(const Job& job, const Settings& settings, Problems& found) {
    if (settings.command.empty() || settings.command[0].empty()) {
        found.error("command-missing", "a Dockerfile needs the program to run, and the job has none; add command(...)");
        return;
    }
    if (settings[option::in_place])
        found.error("in-place",
                    "a built image is a copy of the project, so the job cannot run in place; drop in_place");
    paths_suit_the_context(settings, found);
    for (const BuildRules* of_cloud : listed_build_rules) of_cloud->check(settings, found);
    packages_are_names(settings[option::packages], found);
    packages_are_names(settings[option::build_packages], found);
    driver_stays_out(settings, found);
    cmake_builds_the_program(settings, found);
    one_image_suits_all_roles(job.cluster(), settings, found);
    if (settings[option::builder] == Builder::cloud_build && scheme_of(settings[option::staging]) == nullptr) {
        found.error("staging", "a cloud's builder gets the source through a bucket; add staging(URI) or --staging");
    }
}

/// For every platform that runs the job in a container.
inline void container_can_start(const Job& job, const Settings& settings, std::string_view title, Problems& found) {
    if (is_built(settings)) {
        image_can_be_made(job, settings, found);
    } else if (settings.image.empty()) {
        found.error("image-missing",
                    "{} runs a container, and the job has no image; add image(...) or --image, or have one built with "
                    "repository(...)",
                    title);
    } else if (needs_trainspec(settings) && !settings.command.empty()) {
        found.warning(
            "image-trainspec",
            "secrets are fetched by trainspec spawn in the container, so the image needs trainspec on its PATH");
    }
    if (settings.command.empty() &&
        (needs_trainspec(settings) || settings.processes() != 1 || !settings.attach.empty())) {
        found.error(
            "command-missing",
            "nproc, nproc_per_node, secret and attach start the job's command, and it has none; add command(...)");
    }
    for (const std::string& path : settings.attach) path_is_in_the_context(path, found);
    for (const auto& [name, reference] : settings.secrets) {
        const SecretReference place = parse_secret_reference(reference);
        if (!place.is_in(secret_in_variable) && (!place.is_in(secret_in_file) || place.name.starts_with('/'))) continue;
        found.error("secret-place",
                    "the secret {} is only on this machine, and must not travel to {}; keep it in a secret store there",
                    name, title);
    }
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_everywhere(job, settings);
    image_can_be_made(job, settings, found);
    return found;
}

}  // namespace trainspec::detail::images
