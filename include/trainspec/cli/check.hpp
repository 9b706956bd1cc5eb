#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/cli/job_flags.hpp>

namespace trainspec::detail::cli {

class CheckVerb {
public:
    static Action define(CLI::App& flags, const Invocation& invocation) {
        const auto verb = std::make_shared<CheckVerb>();
        flags.add_option("FILE", verb->files_, "Job files; - is standard input")->type_name("");
        flags.add_option("--on", verb->platform_, "The platform whose rules apply; vertex by default")
            ->check(CLI::IsMember(platform_names()))
            ->type_name("NAME");
        verb->job_.add_to(flags, invocation);
        return [verb](const Invocation& given) { return verb->run(given); };
    }

private:
    struct Verdict {
        Problems problems;
        std::optional<Cost> cost;
    };

    [[nodiscard]] int run(const Invocation& invocation) const {
        const Console& console = invocation.console;
        const Backend& backend = backend_of(job_.platform(invocation, platform_, on::vertex));
        int status = exit_success;
        Json all = {{"platform", backend.platform.name}, {"problems", Json::array()}, {"estimates", Json::array()}};
        for (const std::string& file : files_.empty() ? std::vector<std::string>{""} : files_) {
            try {
                const Verdict verdict = judge(invocation, file, backend);
                if (!verdict.problems.ok()) status = std::max(status, exit_failure);
                console.json ? collect(verdict, file, all) : print(verdict, file, backend, console.out);
            } catch (const FormatError& error) {
                console.error(error.what());
                status = exit_usage;
            }
        }
        all["ok"] = status == exit_success;
        if (console.json) console.out.write(to_text(all));
        return status;
    }

    [[nodiscard]] Verdict judge(const Invocation& invocation, const std::string& file, const Backend& backend) const {
        Verdict verdict;
        try {
            const Draft draft = job_.draft(invocation, file, backend.site);
            // Not a job that may be run: it lets the platform's rules list their problems beside the shape's.
            const Job unchecked = JobAccess::make(Gate::admit(draft.cluster, draft.site), draft.options);
            const Settings settings = settings_of(unchecked);
            if (const Report own = check(draft.cluster, draft.site); !own.ok()) verdict.problems.add_all(own);
            // Flags that name nothing to run ask about the shape alone.
            const bool only_shape = file.empty() && settings.image.empty() && settings.command.empty();
            for (const Problem& problem : backend.check(unchecked)) {
                if (!only_shape || (problem.rule() != "image-missing" && problem.rule() != "command-missing")) {
                    verdict.problems.add(problem);
                }
            }
            if (verdict.problems.ok()) verdict.cost = cost_on(backend, unchecked);
        } catch (const InvalidSpec& error) {
            verdict.problems.add(problem_from(error));
        }
        return verdict;
    }

    static void print(const Verdict& verdict, const std::string& file, const Backend& backend, const Stream& out) {
        const std::string place = file.empty() ? "" : file + ": ";
        for (const Problem& problem : verdict.problems) out.write(place + describe(problem, out) + '\n');
        if (!verdict.problems.ok()) return;
        std::string line = fmt::format("{}{} for {}", place, out.paint(Colour::green, "valid"), backend.platform.name);
        if (verdict.cost) line += "; " + describe(*verdict.cost);
        out.write(line + '\n');
    }

    static void collect(const Verdict& verdict, const std::string& file, Json& all) {
        const Json place = file.empty() ? Json{} : Json(file);
        for (const Problem& problem : verdict.problems) {
            all["problems"].push_back({{"file", place},
                                       {"severity", problem.severity() == Severity::error ? "error" : "warning"},
                                       {"rule", problem.rule()},
                                       {"message", problem.message()}});
        }
        if (!verdict.cost) return;
        const Json price = verdict.cost->known() ? Json(verdict.cost->usd_per_hour) : Json{};
        all["estimates"].push_back(
            {{"file", place}, {"on_demand_usd_per_hour", price}, {"inferred", verdict.cost->inferred}});
    }

    std::vector<std::string> files_;
    std::string platform_;
    JobFlags job_;
};

}  // namespace trainspec::detail::cli
