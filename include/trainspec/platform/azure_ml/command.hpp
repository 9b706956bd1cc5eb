#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/platform/replica_start.hpp>
#include <trainspec/platform/substitution.hpp>

namespace trainspec::detail::azure_ml {

/// One word for the shell that Azure ML starts. The command must be one line, and both Microsoft's SDK and the service
/// replace what follows a brace, even between quotes. So line breaks come from variables, and a brace ends its quotes.
inline std::string quote_word(std::string_view word) {
    if (!word.empty() && rules::is_word(word, "_-./:,+@%")) return std::string{word};
    std::string quoted = "'";
    for (const char c : word) {
        quoted += c == '\''   ? R"('\'')"
                  : c == '\n' ? R"('"$trainspec_lf"')"
                  : c == '\r' ? R"('"$trainspec_cr"')"
                  : c == '{'  ? "{''"
                              : std::string(1, c);
    }
    return quoted + '\'';
}

/// Whether the value may stand among the file's variables. Nothing says whether expressions are replaced there too.
inline bool is_plain_variable(const NamedText& variable) { return variable.value.find("${{") == std::string::npos; }

/// A word or a value with its placeholders replaced, for the shell. Azure ML puts the output's mount point in place of
/// the expression `${{outputs.output}}`, which is written as a shell variable is.
inline std::string quote_replaced(std::string_view text, const Settings& settings) {
    return Substitution{LateText::variable("{{outputs.output}}"), settings.name_or_default()}(text).for_shell(
        quote_word);
}

/// The line, after the variables that `quote_word` has used in it.
inline std::string with_line_breaks(const std::string& line) {
    if (!holds_any(line, {"$trainspec_lf", "$trainspec_cr"})) return line;
    // A command substitution drops final line breaks, so something must follow them.
    return R"sh(trainspec_cr=$(printf '\r') trainspec_lf=$(printf '\n.'); trainspec_lf=${trainspec_lf%.}; )sh" + line;
}

/// Its key among the job's inputs.
inline std::string input_of(const Dataset& dataset) {
    std::string key = "data_" + dataset.name;
    std::replace(key.begin(), key.end(), '-', '_');
    return key;
}

/// Azure ML runs this once for each process, and gives each its ranks. The rest of trainspec's variables are set here.
inline std::string command_line(const Checked& shape, const Settings& settings) {
    std::string line = "export";
    const auto set = [&](const std::string& name, const std::string& value) {
        if (!settings.sets_variable(name)) line += fmt::format(" {}={}", name, value);
    };
    set("CLOUD_ML_JOB_ID", R"("$AZUREML_RUN_ID")");
    set("PYTHONUNBUFFERED", "1");
    for (const OutputFolder& folder : output_folders)
        set(folder.variable, std::string{R"("${{outputs.output}}/)"} + folder.name + '"');
    for (const Dataset& dataset : settings.datasets)
        set(dataset_variable(dataset.name), R"("${{inputs.)" + input_of(dataset) + R"(}}")");
    if (settings.processes() != 1) set("LOCAL_WORLD_SIZE", std::to_string(settings.processes()));
    if (settings.nproc != 1) set(visibility_variable(gpu_kind_of(shape)), R"("$LOCAL_RANK")");
    for (const NamedText& variable : settings.env) {
        if (!is_plain_variable(variable))
            line += fmt::format(" {}={}", variable.name, quote_replaced(variable.value, settings));
    }
    std::string folders;
    for (const OutputFolder& folder : output_folders) {
        if (!settings.sets_variable(folder.variable)) folders += fmt::format(" \"${}\"", folder.variable);
    }
    if (!folders.empty()) line += "; mkdir -p" + folders;
    line += "; exec";
    for (const std::string& word : settings.argv()) line += ' ' + quote_replaced(word, settings);
    return with_line_breaks(line);
}

}  // namespace trainspec::detail::azure_ml
