#pragma once

#include <memory>
#include <string>
#include <utility>

#include <trainspec/cli/verb.hpp>
#include <trainspec/cloud/cloud.hpp>

namespace trainspec::detail::cli {

inline Action define_copy(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto places = std::make_shared<std::pair<std::string, std::string>>();
    flags.add_option("FROM", places->first, "A file or folder, here or at a URI")->required()->type_name("");
    flags.add_option("TO", places->second, "Its place on the other side")->required()->type_name("");
    return [places](const Invocation& invocation) {
        const auto& [from, to] = *places;
        if (is_uri(from) == is_uri(to)) throw UsageError{"copy takes one local path and one URI"};
        const Monitor monitor = invocation.console.monitor();
        is_uri(to) ? open_store(to, monitor)->upload_all(from, to) : open_store(from, monitor)->download_all(from, to);
        return exit_success;
    };
}

inline constexpr Verb copy_verb{"copy", "Copy files to or from a cloud's object store", false, define_copy};

}  // namespace trainspec::detail::cli
