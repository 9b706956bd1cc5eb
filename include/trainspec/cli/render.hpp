#pragma once

#include <memory>
#include <string>
#include <vector>

#include <trainspec/cli/job_flags.hpp>
#include <trainspec/image/dockerfile.hpp>

namespace trainspec::detail::cli {

class RenderVerb {
public:
    static Action define(CLI::App& flags, const Invocation& invocation) {
        const auto verb = std::make_shared<RenderVerb>();
        std::vector<std::string> names;
        for (const Backend* target : targets()) names.emplace_back(target->platform.name);
        add_job_file(flags, verb->file_);
        flags.add_option("--to", verb->target_, "What to print; json is trainspec's own format")
            ->check(CLI::IsMember(names))
            ->type_name("NAME");
        verb->job_.add_to(flags, invocation);
        return [verb](const Invocation& given) { return verb->run(given); };
    }

private:
    // Formats that no platform takes.
    static constexpr Backend dockerfile{
        .platform = {"dockerfile"},
        .site = sites::any,
        .check = [](const Job& job) { return images::check(job, settings_of(job)); },
        .render = [](const Job& job) { return render::dockerfile(job); },
        .connect = nullptr,
    };
    static constexpr Backend json{
        .platform = {"json"},
        .site = sites::any,
        .check = [](const Job& job) { return rules::check_everywhere(job, settings_of(job), sites::any); },
        .render = [](const Job& job) { return to_text(to_json(job)); },
        .connect = nullptr,
    };

    static std::vector<const Backend*> targets() {
        std::vector<const Backend*> all;
        for (const Backend* backend : backends) {
            if (backend->render != nullptr) all.push_back(backend);
        }
        all.insert(all.end(), {&dockerfile, &json});
        return all;
    }

    [[nodiscard]] int run(const Invocation& invocation) const {
        const std::string name = job_.platform(invocation, target_, on::vertex);
        for (const Backend* target : targets()) {
            if (target->platform.name != name) continue;
            const Job job = finish(job_.draft(invocation, file_, target->site));
            if (!report(target->check(job), invocation.console)) return exit_failure;
            const std::string text = target->render(job);
            const bool needs_wrapping = invocation.console.json && !text.starts_with('{');
            invocation.console.out.write(needs_wrapping ? to_text({{name, text}}) : text);
            return exit_success;
        }
        throw UsageError{"a " + name + " run sends no request; choose what to print with --to"};
    }

    std::string file_;
    std::string target_;
    JobFlags job_;
};

}  // namespace trainspec::detail::cli
