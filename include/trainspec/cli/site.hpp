#pragma once

#include <memory>
#include <string>
#include <vector>

#include <trainspec/cli/flags.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/format/site_cpp.hpp>

namespace trainspec::detail::cli {

class SiteVerb {
public:
    static Action define(CLI::App& flags, const Invocation& /*invocation*/) {
        const auto verb = std::make_shared<SiteVerb>();
        std::vector<std::string> names;
        for (const Backend* backend : included_backends()) {
            if (backend->survey != nullptr) names.emplace_back(backend->platform.name);
        }
        flags.add_option("--from", verb->platform_, "The platform whose cluster, hosts or account to read")
            ->required()
            ->check(CLI::IsMember(names))
            ->type_name("NAME");
        flags.add_option("--name", verb->name_, "The header's namespace; my_cluster by default")->type_name("NAME");
        flags.add_option("--context", verb->query_.context, "Which cluster, if its client knows several")
            ->type_name("NAME");
        add_repeated(flags, "--hosts", verb->query_.hosts, "H1,H2", "The hosts, by the names that ssh takes");
        flags.add_option("--project", verb->query_.project, "The cloud's project")->type_name("ID");
        flags.add_option("--region", verb->query_.region, "The cloud's region")->type_name("REGION");
        flags.add_flag("--spot", verb->query_.spot, "Read the cloud's quotas for spot machines");
        flags.footer("It prints a C++ header or, with --json, a file for --site.");
        return [verb](const Invocation& given) { return verb->run(given.console); };
    }

private:
    [[nodiscard]] int run(const Console& console) const {
        if (name_.empty() || is_digit(name_[0]) || !rules::is_word(name_, "_")) {
            throw UsageError{"--name takes a C++ identifier, not " + shown(name_)};
        }
        const Site site = backend_of(platform_).survey(query_, console.monitor());
        console.out.write(console.json ? to_text(write_site_file(site)) : site_header(site, name_));
        return exit_success;
    }

    std::string platform_;
    std::string name_ = "my_cluster";
    SiteQuery query_;
};

inline constexpr Verb site_verb{"site", "Describe your own cluster, hosts or account, for jobs to be checked against",
                                false, SiteVerb::define};

}  // namespace trainspec::detail::cli
