#pragma once

#include <memory>
#include <string>
#include <utility>

#include <trainspec/cli/verb.hpp>
#include <trainspec/google/transfers.hpp>

namespace trainspec::detail::cli {

inline Action define_copy(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto places = std::make_shared<std::pair<std::string, std::string>>();
    flags.add_option("FROM", places->first, "A file or folder, here or at gs://BUCKET/PATH")->required()->type_name("");
    flags.add_option("TO", places->second, "Its place on the other side")->required()->type_name("");
    return [places](const Invocation& invocation) {
        const auto& [from, to] = *places;
        if (is_uri(from) == is_uri(to)) throw UsageError{"copy takes one local path and one gs:// URI"};
        const Progress progress = invocation.console.progress();
        is_uri(to) ? upload(from, to, progress) : download(from, to, progress);
        return exit_success;
    };
}

}  // namespace trainspec::detail::cli
