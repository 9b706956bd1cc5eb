#pragma once

#include <string>

#include <trainspec/detail/tool.hpp>
#include <trainspec/workspace/image/instructions.hpp>
#include <trainspec/workspace/image/program.hpp>

// As bare as an image, so that a missing requirement or variable shows here and not in the cloud.

namespace trainspec::detail::local {

/// Makes a Python with only the job's requirements in `folder`, and returns its folder of programs.
inline fs::path make_python(const Settings& settings, const fs::path& folder, const Monitor& monitor) {
    using images::operator+;
    const auto run = [&](const images::Words& argv, const std::string& doing) {
        Tool tool{.argv = argv, .directory = images::working_folder(settings), .monitor = monitor};
        tool.environment.erase("PYTHONPATH");  // pip would take what is there for installed.
        static_cast<void>(run_tool(tool).output_or(doing));
    };
    images::Words wanted = is_notebook(settings.command[0]) ? images::notebook_packages() : images::Words{};
    if (!settings.requirements.empty()) wanted = wanted + images::Words{"-r", settings.requirements};

    monitor.tell("making a clean Python environment");
    const std::string python =
        is_python(settings.command[0]) && settings.command[0] != "python" ? settings.command[0] : "python3";
    run(images::Words{python, "-m", "venv", folder} +
            (wanted.empty() ? images::Words{"--without-pip"} : images::Words{}),
        "cannot make a Python environment");
    if (!wanted.empty()) {
        run(images::Words{folder / "bin/python", "-m", "pip", "install", "--disable-pip-version-check"} + wanted,
            "cannot install the requirements");
    }
    return folder / "bin";
}

/// The variables that a container would have too, and those that lead to this machine's GPUs and trainspec's files.
inline Environment bare_environment(const fs::path& programs) {
    Environment bare = this_environment();
    std::erase_if(bare, [](const auto& variable) {
        const std::string& name = variable.first;
        return name != "HOME" && name != "LANG" && name != "TMPDIR" && !name.ends_with("_VISIBLE_DEVICES") &&
               !name.starts_with("TRAINSPEC_");
    });
    bare["PATH"] = (programs.empty() ? "" : programs.native() + ':') + "/usr/local/bin:/usr/bin:/bin";
    return bare;
}

}  // namespace trainspec::detail::local
