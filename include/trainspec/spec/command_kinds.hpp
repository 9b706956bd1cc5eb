#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/detail/text.hpp>

// What can be told of a command from its words alone.
namespace trainspec::detail {

inline std::string_view program_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

inline bool is_python(std::string_view program) {
    const std::string_view name = program_name(program);
    return name.starts_with("python") && name.find_first_not_of("0123456789.", 6) == std::string_view::npos;
}

inline bool is_notebook(std::string_view word) { return word.ends_with(".ipynb"); }
inline bool is_script(std::string_view word) { return word.ends_with(".py") || is_notebook(word); }

/// The position of the text that a shell gets with `-c`, also behind another program such as `env`.
inline std::optional<std::size_t> shell_script_in(const std::vector<std::string>& argv) {
    bool has_c = false;
    for (auto word = std::find_if(argv.begin(), argv.end(), is_shell); word != argv.end() && ++word != argv.end();) {
        const std::string& previous = word[-1];
        if (previous.starts_with('-') && !previous.starts_with("--") && previous.ends_with('o')) continue;  // -o NAME
        if (!word->starts_with('-')) {
            if (has_c) return static_cast<std::size_t>(word - argv.begin());
            break;
        }
        has_c = has_c || (!word->starts_with("--") && word->find('c') != std::string::npos);
    }
    return std::nullopt;
}

/// The words of each command in `argv`: its own or, for `sh -c SCRIPT`, roughly those of the script's commands.
inline std::vector<std::vector<std::string>> commands_in(const std::vector<std::string>& argv) {
    if (argv.empty()) return {};
    if (argv.size() < 3 || !is_shell(argv[0]) || !argv[1].ends_with('c')) return {argv};
    std::string script = argv[2];
    std::replace_if(
        script.begin(), script.end(), [](char c) { return c == '&' || c == '|' || c == '\n'; }, ';');
    std::vector<std::vector<std::string>> commands;
    for (const std::string_view line : split(script, ';')) {
        std::vector<std::string> words;
        for (const std::string_view word : split(line, ' ')) {
            const bool is_prefix = words.empty() && (word == "exec" || word.find('=') != std::string_view::npos);
            if (!word.empty() && !is_prefix) words.emplace_back(word);
        }
        if (!words.empty()) commands.push_back(words);
    }
    return commands;
}

inline bool starts_python(const std::vector<std::string>& argv) {
    const std::vector<std::vector<std::string>> commands = commands_in(argv);
    return std::any_of(commands.begin(), commands.end(),
                       [](const auto& words) { return is_python(words[0]) || is_script(words[0]); });
}

/// The program in the command that starts several processes by itself, such as torchrun. Empty if there is none.
inline std::string launcher_in(const std::vector<std::string>& argv) {
    for (const std::vector<std::string>& words : commands_in(argv)) {
        const auto module = std::find(words.begin(), words.end() - 1, "-m");
        const std::string_view name =
            is_python(words[0]) && module != words.end() - 1 ? module[1] : program_name(words[0]);
        for (const std::string_view known :
             {"torchrun", "torch.distributed.run", "torch.distributed.launch", "accelerate",
              "accelerate.commands.launch", "deepspeed", "horovodrun", "mpirun", "mpiexec"}) {
            if (name == known) return std::string{name};
        }
    }
    return "";
}

/// The position of the word that names a command's Python code: a script, or the `-m` before a module.
inline std::optional<std::size_t> python_code_in(const std::vector<std::string>& argv) {
    if (argv.empty() || (!is_python(argv[0]) && !is_script(argv[0]) && launcher_in({argv[0]}).empty()))
        return std::nullopt;
    const auto script = std::find_if(argv.begin(), argv.end(), is_script);
    const auto module = std::find(argv.begin(), script, "-m");
    const auto is_option = [](const std::string& word) { return word.starts_with('-') && word != "-c"; };
    const bool runs_own_module = is_python(argv[0]) && module != script &&
                                 std::all_of(argv.begin() + 1, module, is_option) && launcher_in(argv).empty() &&
                                 (script == argv.end() || !is_notebook(*script));
    const auto word = runs_own_module ? module : script;
    if (word == argv.end() || std::find(argv.begin(), word, "-c") != word) return std::nullopt;
    return static_cast<std::size_t>(word - argv.begin());
}

}  // namespace trainspec::detail
