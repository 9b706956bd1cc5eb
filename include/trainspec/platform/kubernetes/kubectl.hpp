#pragma once

#include <string>
#include <vector>

#include <trainspec/detail/json.hpp>
#include <trainspec/detail/tool.hpp>

namespace trainspec::detail::kubernetes {

/// The user's kubectl, and so their login. An empty context or namespace means the current one.
struct Kubectl {
    std::string context;
    std::string space = {};

    [[nodiscard]] ToolResult run(std::vector<std::string> words, const std::string& input = {}) const {
        words.insert(words.begin(), "kubectl");
        if (!context.empty()) words.push_back("--context=" + context);
        if (!space.empty()) words.push_back("--namespace=" + space);
        // Given a flag for the connection, kubectl inside a pod no longer looks for the pod's own account.
        if (!context.empty()) words.emplace_back("--request-timeout=60s");
        return run_tool({.argv = words, .input = input});
    }

    /// The items of a list. Throws `ToolError`.
    [[nodiscard]] Json get(std::vector<std::string> words) const {
        const std::string doing = "cannot get " + words[0];
        words.insert(words.begin(), {"get", "--output=json"});
        const Json list = Json::parse(run(words).output_or(doing), nullptr, false);
        if (!list.contains("items")) throw ToolError{doing + ": kubectl printed no list"};
        return list.at("items");
    }

    /// The same with both settled, so that a later `kubectl config use-context` does not lose a job.
    [[nodiscard]] Kubectl pinned() const {
        const Json config = Json::parse(run({"config", "view", "--minify", "--output=json"}).output, nullptr, false);
        const std::string own = text_at(config, "/contexts/0/context/namespace");
        const std::string name = text_at(config, "/contexts/0/name");
        return {context.empty() ? name : context, !space.empty()                 ? space
                                                  : own.empty() && !name.empty() ? "default"
                                                                                 : own};
    }
};

}  // namespace trainspec::detail::kubernetes
