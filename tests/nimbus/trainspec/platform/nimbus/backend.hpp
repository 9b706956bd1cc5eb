#pragma once

#include <span>
#include <string>
#include <string_view>

#include <trainspec/cloud/nimbus/cloud.hpp>
#include <trainspec/detail/tool.hpp>
#include <trainspec/engine/backend.hpp>
#include <trainspec/platform/nimbus/render.hpp>

namespace trainspec::detail::nimbus {

/// The service's side. It runs a request's command at once, and keeps the output and the exit status.
inline void serve(const std::string& id, const Json& body) {
    Tool program{body.at("argv")};
    for (const auto& variable : body.at("env").items()) {
        std::string& value = program.environment[variable.key()] = variable.value();
        if (!value.starts_with("/nimbus/")) continue;
        value = home() / value.substr(std::string_view{"/nimbus/"}.size());
        make_folders(fs::path{value}.parent_path());
    }
    const ToolResult result = run_tool(program);
    write_file(home() / (id + ".json"),
               Json{{"request", body}, {"output", result.output}, {"status", exit_code(result.status)}}.dump());
}

class NimbusClient final : public Client {
public:
    explicit NimbusClient(const JobRecords& /*records*/) {}

    Send stage(PendingJob& pending) override {
        return [body = request(pending.job, pending.settings)](const Record& record) { serve(record.id, body); };
    }

    void poll(std::span<Record> records, const Monitor& /*monitor*/) override {
        for (Record& record : records) {
            const int status = answer_for(record).at("status");
            record.status =
                status == 0 ? Status{State::succeeded} : failed_by(Cause::user_code, "it exited with an error", status);
        }
    }

    bool stop(const Record& /*record*/, bool /*at_once*/, const Monitor& /*monitor*/) override { return false; }

    LogReader log_reader(const LogSink& sink, bool /*follows*/, const Monitor& /*monitor*/) override {
        return [&sink](const Record& record) {
            const std::string output = answer_for(record).at("output");
            for (const std::string_view line : split(trimmed(output), '\n'))
                sink("[chief-0] " + std::string{line} + '\n');
            return true;
        };
    }

private:
    static Json answer_for(const Record& record) { return parse_json(read_file(home() / (record.id + ".json"))); }
};

inline constexpr Backend backend{
    .platform = on::nimbus,
    .site = sites::nimbus,
    .check = check,
    .render = [](const Job& job) { return to_text(request(job, settings_of(job))); },
    .connect = make_client<NimbusClient>,
    .reaches = [](std::string_view place) { return place.starts_with("nimbus://"); },
    .folder_advice = "Nimbus reads only its own buckets; give a folder in nimbus://",
    .metrics = MetricRoute::bucket,
};
[[gnu::init_priority(101)]] inline const Included included_backend{backend};

}  // namespace trainspec::detail::nimbus
