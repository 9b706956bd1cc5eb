#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/backend.hpp>
#include <trainspec/platform/submit.hpp>
#include <trainspec/platform/vertex/attachments.hpp>
#include <trainspec/platform/vertex/render.hpp>
#include <trainspec/platform/vertex/replies.hpp>
#include <trainspec/platform/vertex/service.hpp>
#include <trainspec/providers/google/buckets.hpp>
#include <trainspec/providers/google/logging.hpp>
#include <trainspec/providers/google/project.hpp>

namespace trainspec::detail::vertex {

/// A record's details are the `project`, the `region` and the `tag`, which are stored before anything is sent, and then
/// Vertex AI's `job_id`. So a launcher that dies while it submits leaves a record that can still find its job.
class VertexClient final : public Client {
public:
    explicit VertexClient(const JobRecords& /*records*/) {}

    void prepare(PendingJob& pending) override {
        Settings& settings = pending.settings;
        const std::string region = region_of(pending.job, settings);
        settings.region = region.empty() ? default_google_region : region;
        if (region.empty()) throw_errors(check(pending.job, settings));
        // A job that is sent again goes where it went before.
        Json& details = pending.record.details;
        if (!details.contains("project"))
            details.update({{"project", google::project_for(settings, "Vertex AI")}, {"region", settings.region}});
    }

    Send stage(PendingJob& pending) override {
        const Monitor& monitor = pending.options.monitor;
        Json& details = pending.record.details;
        // Ids are unique only within one state folder.
        details.emplace("tag", fmt::format("{}-{:08x}", pending.record.id, std::random_device{}()));
        if (takes_default_bucket(pending.settings)) use_default_bucket(pending);
        const Json body =
            request(pending.job, pending.settings,
                    {pending.image, upload_attachments(pending.settings, {credentials_, monitor})}, pending.record.id);
        monitor.check();
        if (const std::string output = output_uri(pending.settings); !output.empty()) details["output_dir"] = output;
        if (cost_cap.time_limit(pending.job, pending.settings) != pending.settings.timeout) details["capped"] = true;
        if (body.contains("studySpec")) details["tuning"] = true;
        return [this, body, &monitor](Record& record) {
            update(record, service(record, monitor).create(body, detail_of(record, "tag")));
        };
    }

    void cancel_duplicates(const Record& record, const Monitor& monitor) override {
        const Service jobs = service(record, monitor);
        for (const Json& job : jobs.find(detail_of(record, "tag"))) {
            if (Service::id_of(job) != detail_of(record, "job_id")) static_cast<void>(jobs.cancel(Service::id_of(job)));
        }
    }

    [[nodiscard]] std::string place_of(const Record& record) const override {
        return fmt::format("{} {} {}", text_at(record.details, "/project"), text_at(record.details, "/region"),
                           record.details.contains("tuning"));
    }

    void look(std::span<Record> records, const Monitor& monitor) override {
        const Service jobs = service(records[0], monitor);
        Time start = Time::max();
        for (const Record& record : records) {
            // Until Google has told the time, this machine's may be wrong by some hours.
            start = std::min(
                start,
                parse_timestamp(detail_of(record, "create_time")).value_or(created_at(record) - std::chrono::days{1}));
        }
        const bool is_named = !detail_of(records[0], "job_id").empty();
        const std::vector<Json> listed = records.size() > 1 ? jobs.made_since(start)
                                         : is_named         ? std::vector<Json>{}
                                                            : jobs.find(detail_of(records[0], "tag"));
        for (Record& record : records) {
            const std::string id = detail_of(record, "job_id");
            const auto own =
                std::find_if(listed.begin(), listed.end(), [&id, tag = detail_of(record, "tag")](const Json& job) {
                    return id.empty() ? Service::tag_of(job) == tag : Service::id_of(job) == id;
                });
            try {
                own != listed.end() ? update(record, *own)
                : !id.empty()       ? update(record, jobs.get(id))
                                    : mark_unsent(record);
            } catch (const GoogleError& error) {
                if (error.http_status() != 404 || records.size() == 1) throw;
                record.hide(error.what());  // One deleted job must not hide the others.
            }
        }
    }

    bool stop(const Record& record, bool /*at_once*/, const Monitor& monitor) override {
        const std::string id = detail_of(named(record, monitor), "job_id");
        if (id.empty())
            throw std::runtime_error{record.id + " has not reached Vertex AI, so there is nothing to cancel yet"};
        return service(record, monitor).cancel(id);
    }

    LogReader log_reader(const LogSink& sink, bool follows, const Monitor& monitor) override {
        return [this, &sink, follows, &monitor,
                reader = std::shared_ptr<google::LogReader>{}](const Record& known) mutable {
            const Record record = follows ? known : named(known, monitor);
            const std::string id = detail_of(record, "job_id");
            if (id.empty()) return true;
            if (!reader) {
                reader = std::make_shared<google::LogReader>(
                    google::Caller{credentials_, monitor}, detail_of(record, "project"),
                    R"(resource.type="ml_job" resource.labels.job_id=)" + Json(id).dump(),
                    parse_timestamp(detail_of(record, "create_time")).value_or(Time{} + std::chrono::hours{1}));
            }
            const auto take = [&sink](const Json& entry) {
                if (sink.set_time) sink.set_time(parse_timestamp(text_at(entry, "/timestamp")).value_or(Time{}));
                sink(lines_of(entry));
            };
            // The last lines reach Logging some seconds after the job has ended.
            return reader->read(take) >= parse_timestamp(record.ended).value_or(Time{}) + std::chrono::seconds{7};
        };
    }

private:
    /// The folder is named after the tag, so that no job resumes from the checkpoints of another with the same id.
    void use_default_bucket(PendingJob& pending) const {
        Record& record = pending.record;
        Settings& settings = pending.settings;
        const Monitor& monitor = pending.options.monitor;
        const std::string project = detail_of(record, "project");
        const std::string region = detail_of(record, "region");
        const std::string bucket = default_bucket(project, region);
        google::ensure_bucket({credentials_, monitor}, bucket, project, region);
        settings.output_dir = fmt::format("gs://{}/{}", bucket, detail_of(record, "tag"));
        monitor.tell("its outputs go to " + settings.output_dir);
        const std::string reports = hypertune_file_for(backend_of(on::vertex.name), settings, record.id);
        if (reports.empty()) return;
        record.origin["variables"][hypertune_variable] = reports;
        settings.env.push_back({hypertune_variable, reports});
    }

    static std::string detail_of(const Record& record, const char* key) {
        return JsonReader{record.details, "details"}.get<std::string>(key, "");
    }

    static Time created_at(const Record& record) {
        return parse_timestamp(record.created).value_or(Time{} + std::chrono::days{1});
    }

    [[nodiscard]] Service service(const Record& record, const Monitor& monitor) const {
        return {{credentials_, monitor},
                detail_of(record, "project"),
                detail_of(record, "region"),
                record.details.value("tuning", false)};
    }

    /// With Vertex AI's id, if it has the job.
    [[nodiscard]] Record named(Record record, const Monitor& monitor) {
        if (detail_of(record, "job_id").empty()) look({&record, 1}, monitor);
        return record;
    }

    static void mark_unsent(Record& record) {
        const bool is_old = created_at(record) + std::chrono::hours{1} < std::chrono::system_clock::now();
        record.status = is_old ? Status{State::failed, "it never reached Vertex AI"}
                               : Status{State::queued, "it has not reached Vertex AI"};
        record.sight = Sight::unsent;
    }

    static void update(Record& record, const Json& job) {
        const std::string id = Service::id_of(job);
        record.status = status_of(job, record.details.value("capped", false));
        if (record.status.finished()) {
            record.ended =
                timestamp(parse_timestamp(text_at(job, "/endTime")).value_or(std::chrono::system_clock::now()));
        }
        record.details["job_id"] = id;
        if (job.contains("startTime")) record.details["started"] = text_at(job, "/startTime");
        if (job.contains("trials")) record.details["trials"] = brief_trials(job.at("trials"));
        record.details["create_time"] = text_at(job, "/createTime");
        record.details["console_url"] =
            fmt::format("https://console.cloud.google.com/ai/platform/locations/{}/training/{}?project={}",
                        detail_of(record, "region"), http::quote(id), http::quote(detail_of(record, "project")));
    }

    Credentials credentials_ = Credentials::from_environment();
};

}  // namespace trainspec::detail::vertex
