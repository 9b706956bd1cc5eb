#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <trainspec/platform/client.hpp>
#include <trainspec/platform/kubernetes/attachments.hpp>
#include <trainspec/platform/kubernetes/job_control.hpp>
#include <trainspec/platform/kubernetes/logs.hpp>
#include <trainspec/platform/kubernetes/render.hpp>
#include <trainspec/platform/kubernetes/replies.hpp>

namespace trainspec::detail::kubernetes {

/// A record's details are the `context`, the `namespace` and the `server`, and the `base` name that labels its objects.
class KubernetesClient final : public Client {
public:
    explicit KubernetesClient(JobRecords records) : records_{std::move(records)} {}

    void prepare(PendingJob& pending) override {
        refuse_output_that_would_be_lost(pending.settings);
        pending.record.details.update(
            Kubectl{pending.settings[option::context], pending.settings[option::in_namespace]}.place());
        static_cast<void>(read_attachments(pending.settings));  // A missing or large file shows before the build.
    }

    /// One path names different folders on different volumes. A job that waits for another is refused here, at its
    /// submit.
    std::vector<OutputSite> output_sites(const Settings& settings, const Monitor& monitor) override {
        refuse_output_that_would_be_lost(settings);
        std::vector<OutputSite> sites = Client::output_sites(settings, monitor);
        if (sites.empty() || is_uri(settings.output_dir)) return sites;
        for (const auto& [claim, path] : settings[option::volume]) {
            if (workspace::is_within(images::normal_path(settings.output_dir), images::normal_path(path)))
                sites[0].name += " on the volume " + claim;
        }
        for (const std::string& scope : {settings[option::in_namespace], settings[option::context]}) {
            if (!scope.empty()) sites[0].name += " in " + scope;
        }
        return sites;
    }

    Send stage(PendingJob& pending) override {
        Record& staged = pending.record;
        const Settings settings = with_placeholders_replaced(pending.settings, staged.id);
        const std::string base = base_name(staged.name, std::random_device{}());
        const Json list =
            manifests({pending.job.cluster(), settings, staged.id, base, pending.image}, read_attachments(settings));
        const auto jobs = std::count_if(list["items"].begin(), list["items"].end(),
                                        [](const Json& item) { return item["kind"] == "Job"; });
        staged.details.update({{"base", base}, {"jobs", jobs}, {"has_files", !settings.attach.empty()}});
        if (const std::string output = output_on_volume(settings); !output.empty())
            staged.details["hypertune_journal"] = journal_prefix(output, base, "chief") + "0.hypertune";
        Ending::of(pending.job.cluster(), settings).store_in(staged.details);
        const JobControl control{records_, staged, pending.options.monitor.uninterruptible()};
        return [control, list, lock = std::make_shared<Descriptor>(control.lock(staged))](const Record& record) {
            create(control, record, list);
        };
    }

    [[nodiscard]] std::string place_of(const Record& record) const override {
        return text_at(record.details, "/context") + '\n' + text_at(record.details, "/namespace");
    }

    void look(std::span<Record> records, const Monitor& monitor) override {
        const JobControl control{records_, records[0], monitor};
        for (Record& record : records) record = records_.load(record.id);
        const std::vector<JobObjects> seen = control.objects_of(records);
        for (std::size_t i = 0; i != records.size(); ++i) {
            records[i] = control.advance(records[i], seen[i]);
            if (records[i].sight != Sight::hidden) records[i].sight = Sight::stored;
        }
        const std::lock_guard lock{mutex_};
        last_pods_ = seen[0].pods();
    }

    /// A pod's log goes with the pod, so the logs are kept while the pods are being stopped.
    bool stop(const Record& known, bool /*at_once*/, const Monitor& monitor) override {
        const JobControl control{records_, known, monitor};
        const Record record = records_.load(known.id);
        if (record.status.finished()) return false;
        const JobObjects now = control.objects_of(record);
        if (JobControl::has_ended(record, now)) {
            try {
                const Record ended = control.advance(record, now);
                if (ended.sight == Sight::hidden)
                    throw ToolError{record.id + " cannot be seen from here: " + ended.why_hidden};
                if (ended.status.finished()) return false;
            } catch (const std::system_error& error) {
                warn(std::string{"the job's outcome was not stored: "} + error.what());
            }
        }
        control.remove(record, false);
        keep_logs(control.kubectl(), now.pods(), records_.folder(record.id) / "logs", true);
        // Another process may have been making the Jobs again just then.
        if (record.job.value("retries", 0) != 0) {
            const Descriptor held = control.lock(record);
            control.remove(record, false);
        }
        return true;
    }

    LogReader log_reader(const LogSink& sink, bool follows, const Monitor& monitor) override {
        return [this, follows, &monitor, follower = std::make_shared<LogFollower>(sink)](const Record& record) {
            // Earlier attempts come first. The pods may go at any moment, and then their lines are among the kept ones.
            follower->read_kept(records_.folder(record.id) / "logs");
            if (record.status.finished() || record.sight == Sight::hidden) return true;
            const JobControl control{records_, record, monitor};
            follower->read_pods(control.kubectl(), follows ? take_last_pods() : control.objects_of(record).pods(),
                                !follows);
            follower->read_kept(records_.folder(record.id) / "logs");
            return true;
        };
    }

    bool fetch(const Record& record, const fs::path& folder, const Monitor& monitor) override {
        if (const std::string place = output_place(record); !place.empty() && !is_uri(place)) {
            refuse_fetch(
                record.id,
                "they are at " + place +
                    " on a volume of the cluster, which only a pod can read; copy them with "
                    "kubectl cp from a pod that mounts it, or give the next job an output_dir in a mounted bucket");
        }
        return Client::fetch(record, folder, monitor);
    }

    /// A cluster without a metrics server tells only the pods' states.
    ReplicaUses replicas(const Record& record, const Monitor& monitor) override {
        const JobControl control{records_, record, monitor};
        const JobObjects now = control.objects_of(record);
        const std::string top =
            control.kubectl().run({"top", "pods", "--no-headers", JobControl::selector(record)}).output;
        ReplicaUses uses;
        for (const Json& pod : now.pods()) uses[replica_of(pod)] = use_of(pod, top);
        return uses;
    }

    std::string read_in_chief(const Record& record, const std::string& file, const Monitor& monitor) override {
        const JobControl control{records_, record, monitor};
        const JobObjects now = control.objects_of(record);
        for (const Json& pod : now.pods()) {
            if (role_of(pod) != "chief" || text_at(pod, "/status/phase") != "Running") continue;
            // The reports of evicted pods must come first. If there are none, cat goes on to the next file.
            const std::string earlier = record.details.value("hypertune_journal", "/dev/null");
            return control.kubectl()
                .run({"exec", text_at(pod, "/metadata/name"), "--container=trainer", "--", "cat", earlier, file})
                .output;
        }
        return "";
    }

private:
    static void refuse_output_that_would_be_lost(const Settings& settings) {
        Problems found;
        output_is_on_a_volume(settings, Severity::error, found);
        throw_errors(found);
    }

    /// `top` has lines of the form "POD 250m 512Mi".
    static ReplicaUse use_of(const Json& pod, std::string_view top) {
        ReplicaUse use{text_at(pod, "/status/phase"), text_at(pod, "/spec/nodeName")};
        std::transform(use.state.begin(), use.state.end(), use.state.begin(), to_lower);
        for (const std::string_view line : split(top, '\n')) {
            std::vector<std::string_view> cells = split(line, ' ');
            std::erase(cells, "");
            if (cells.size() != 3 || cells[0] != text_at(pod, "/metadata/name")) continue;
            if (const auto thousandths = parse_number<double>(cells[1].substr(0, cells[1].find('m'))))
                use.cores = *thousandths / 1000;
            if (const auto mebibytes = parse_number<std::uint64_t>(cells[2].substr(0, cells[2].find("Mi"))))
                use.memory = *mebibytes << 20U;
        }
        return use;
    }

    std::vector<Json> take_last_pods() {
        const std::lock_guard lock{mutex_};
        return std::exchange(last_pods_, {});
    }

    static void create(const JobControl& control, const Record& record, const Json& list) {
        const ToolResult made = control.kubectl().run({"create", "--validate=strict", "--filename=-"}, list.dump());
        if (made.ok()) return;
        try {
            control.remove(record, true);  // The objects are made one by one, and some may stand.
        } catch (const ToolError&) {
            const bool is_unanswered = made.mentions({"error when creating"}) &&
                                       !made.mentions({"Forbidden", "Invalid", "BadRequest", "NotFound"});
            if (!made.output.empty() || is_unanswered) throw ToolError{made.complaint(), false, SubmitFailure::unknown};
        }
        throw ToolError{"Kubernetes refused the job: " + made.complaint(), false,
                        made.mentions({"exceeded quota"}) ? SubmitFailure::no_capacity : SubmitFailure::refused};
    }

    JobRecords records_;
    std::mutex mutex_;
    std::vector<Json> last_pods_;  ///< Of the last look's first job, so that following its logs needs no second look.
};

}  // namespace trainspec::detail::kubernetes
